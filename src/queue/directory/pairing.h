#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "queue/options.h"

namespace levee::queue {

// How many accounts each has, for the tiers that have some.
using AccountsByTier = std::map<std::string, std::int64_t>;

// Run this before a service starts. It marks new databases as this queue's, and gives each tier a
// shard. It refuses a database that is another queue's or another tier's, or isn't the one that its
// tier has been using. The seed must be random.
//
// Returns the tiers that are in use, but have no database here.
Task<Result<AccountsByTier>> pair_databases(Databases databases, std::uint64_t seed);

// These two take the default tier's database, once it is paired. A queue is used from its first job
// or setting on.
Task<Result<std::uint64_t>> read_queue_id(kv::Kv& kv);
Task<Result<bool>> is_used(kv::Kv& kv);

// Whether the database holds a directory that is in use: it has accounts, and wasn't relocated.
Task<Result<bool>> has_live_accounts(kv::Kv& kv);

}  // namespace levee::queue
