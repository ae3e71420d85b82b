#pragma once

#include <set>
#include <string>

#include "queue/commit/tiers.h"

namespace levee::queue {

struct Arrival;

// Carries out the moves that the directory lists, and begins those that empty a draining shard.
// Every server has one. It remembers nothing that matters, so any can take up any move at any step.
class Mover {
 public:
  Mover(Tiers& tiers, Metrics& metrics);

  // Has it look at the directory now, rather than within a second.
  void nudge();

  // Returns when this server has taken a step of some move, or after the timeout.
  Task<> wait_for_progress(Duration timeout);

 private:
  struct Route {
    Move move;
    Tier& source;
    Tier& target;
  };

  using Chore = bool (*)(Books&, const Move&, std::size_t bytes);

  Task<> run();
  Task<Result<>> take_up_moves();
  Task<Result<>> drain(std::vector<Shard> shards);

  Task<> see_through(Route route);
  Task<Result<>> carry_out(const Route& route);
  Task<Result<>> copy(const Route& route);
  Task<Result<bool>> send_parcel(const Route& route, const Arrival& seen);
  Task<Result<>> repeat(Tier& tier, const Move& move, Chore chore);

  Tiers& tiers_;
  const std::size_t step_bytes_;
  std::set<std::string> accounts_in_hand_;

  bool is_nudged_ = false;
  Signal nudged_;
  Signal progress_;
  Semaphore bulk_steps_;
  Counter& moves_done_;
};

}  // namespace levee::queue
