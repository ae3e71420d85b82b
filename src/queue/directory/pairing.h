#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/result.h"
#include "base/task.h"
#include "kv/kv.h"
#include "queue/options.h"

namespace levee::queue {

// How many accounts each has, for the tiers that have some.
using AccountsByTier = std::map<std::string, std::int64_t>;

struct PairedQueue {
  std::uint64_t id = 0;          // Random, and the same in all the databases of a queue.
  AccountsByTier missing_tiers;  // The tiers that have accounts, but were given no database.
};

// Run this before a service starts. It marks new databases as this queue's, and gives each tier a
// shard. It refuses a database that is another queue's or another tier's, or isn't the one that its
// tier has been using. The seed must be random.
Task<Result<PairedQueue>> pair_databases(Databases databases, std::uint64_t seed);

// Whether the database holds a default tier that has been given a job or a setting, even if only a
// function's defaults, and has not been relocated since. It need not be paired.
Task<Result<bool>> is_used(kv::Kv& kv);

}  // namespace levee::queue
