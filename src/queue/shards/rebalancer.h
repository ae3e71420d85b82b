#pragma once

#include <set>
#include <vector>

#include "queue/commit/tiers.h"
#include "queue/moves/mover.h"
#include "queue/shards/balance.h"

namespace levee::queue {

// The directory's shards, with the load that the servers last reported.
std::vector<Shard> read_loaded_shards(kv::Reader& directory, Time now, Duration interval);

// Once in each interval, reports this server's load and evens out the shards. Every server has one,
// and the directory lets one of them act at a time.
//
// It adds three kinds of damping to the plan's own. A shard must be overloaded in two consecutive
// intervals, the load must have been measured after the last moves, and an account that has been
// moved stays for a while.
class Rebalancer {
 public:
  Rebalancer(Tiers& tiers, Mover& mover);

  // Plans from the last reports, without waiting for a second interval, and begins those moves.
  Task<Result<std::vector<PlannedMove>>> rebalance(bool is_dry_run);

 private:
  struct Assessment;

  Task<> run();
  Task<Result<>> report_load();
  Task<Result<>> rebalance_if_due();

  Task<Result<Assessment>> assess();

  // Returns the moves that have begun.
  Task<Result<std::vector<PlannedMove>>> act_on(const Assessment& found,
                                                std::vector<PlannedMove> chosen);

  Tiers& tiers_;
  Mover& mover_;
  const Duration interval_;
  std::set<ShardId> reported_shards_;
};

}  // namespace levee::queue
