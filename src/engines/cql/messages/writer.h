#pragma once

#include <span>

#include "engines/cql/messages/listing_cache.h"
#include "engines/cql/schema/buckets.h"
#include "engines/cql/session.h"
#include "messages/store.h"

namespace levee::cql {

// As MessageStore::apply. No write is atomic across tables, so it is their order that makes a
// failure harmless:
//
//  1. What a record must never lack: its listings, nonce, change record and high-water mark.
//  2. The rows, one batch at a time and oldest first, so that IDs become visible in order.
//  3. The side records, several partitions at once.
//  4. A purge's watermark, which hides the rows, and then the deletes that free their space.
Task<Result<>> apply_writes(Session& session, Buckets buckets, ListingCache& listed,
                            std::span<const messages::ChannelWrites> writes);

// As `apply_writes` for side records, but they beat whatever has a timestamp below `timestamp`.
Task<Result<>> apply_side_over(Session& session, Buckets buckets, ListingCache& listed,
                               std::span<const messages::SideRecord> records,
                               std::int64_t timestamp);

}  // namespace levee::cql
