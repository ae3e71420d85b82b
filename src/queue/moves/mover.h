#pragma once

#include <set>
#include <string>

#include "queue/commit/tiers.h"

namespace levee::queue {

struct TargetState;

// Carries out the moves that the directory lists, and begins those that empty a draining shard.
// Every server has one. All progress is in the databases, so any server can resume any move at any
// step.
class Mover {
 public:
  Mover(Tiers& tiers, Metrics& metrics);

  // Makes it read the directory now, rather than within a second.
  void wake();

  // Returns when this server has taken a step of some move, or after the timeout.
  Task<> wait_for_progress(Duration timeout);

 private:
  struct ActiveMove {
    Move move;
    CommitLoop& source;
    CommitLoop& target;
  };

  using RepeatedStep = bool (*)(RoundState&, const Move&, std::size_t bytes);

  Task<> run();
  Task<Result<>> start_listed_moves();
  Task<Result<>> drain(std::vector<Shard> shards);

  Task<> run_move(ActiveMove active);
  Task<Result<>> run_steps(const ActiveMove& active);
  Task<Result<>> copy(const ActiveMove& active);
  Task<Result<bool>> send_copy_batch(const ActiveMove& active, const TargetState& seen);
  Task<Result<>> repeat(CommitLoop& tier, const Move& move, RepeatedStep repeated);

  Tiers& tiers_;
  const std::size_t step_bytes_;
  std::set<std::string> moving_accounts_;

  bool is_woken_ = false;
  Signal woken_;
  Signal progress_;
  Semaphore bulk_steps_;
  Counter& moves_done_;
};

}  // namespace levee::queue
