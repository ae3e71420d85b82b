#pragma once

#include <span>

#include "engines/cql/messages/listed_buckets.h"
#include "engines/cql/schema/buckets.h"
#include "engines/cql/session.h"
#include "messages/store.h"

namespace levee::cql {

// As MessageStore::apply. No write is atomic across tables, so it is their order that makes a
// failure harmless:
//
//  1. What a row must never lack: its bucket's listing, nonce, change record and high-water mark.
//  2. The rows, one batch at a time and oldest first, so that IDs become visible in order.
//  3. A purge's watermark, which hides the rows, and then the deletes that free their space.
Task<Result<>> apply_writes(Session& session, Buckets buckets, ListedBuckets& listed,
                            std::span<const messages::ChannelWrites> writes);

}  // namespace levee::cql
