#pragma once

#include <span>

#include "engines/cql/messages/listing_cache.h"
#include "engines/cql/schema/buckets.h"
#include "engines/cql/session.h"
#include "messages/store.h"

namespace levee::cql {

// As Sweepable::drop. A tombstone gets the timestamp of the record that it removes, so a write of a
// later millisecond beats it, whichever arrives first.
Task<Result<>> drop_records(Session& session, Buckets buckets, ListingCache& listed,
                            std::span<const messages::ChannelWrites> records);

messages::EngineRemainder remainder_in(const Url& url);

}  // namespace levee::cql
