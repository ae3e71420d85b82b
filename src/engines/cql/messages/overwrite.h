#pragma once

#include <span>

#include "engines/cql/messages/listing_cache.h"
#include "engines/cql/schema/buckets.h"
#include "engines/cql/session.h"
#include "messages/store.h"

namespace levee::cql {

// As MessageStore::overwrite.
Task<Result<>> overwrite_rows(Session& session, Buckets buckets, std::string_view channel,
                              std::span<const messages::Row> rows);

// As MessageStore::overwrite_side.
Task<Result<>> overwrite_side_records(Session& session, Buckets buckets, ListingCache& listed,
                                      std::span<const messages::SideRecord> records);

}  // namespace levee::cql
