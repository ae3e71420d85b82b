#pragma once

#include <cstdint>
#include <vector>

#include "base/metrics.h"
#include "queue/round/round_state.h"

namespace levee::queue {

// The counters that a commit loop keeps. The loops of all tiers add to the same ones.
class CommitMetrics {
 public:
  explicit CommitMetrics(Metrics& metrics);

  void count_commit(const EventCounts& events);
  void count_damage() { damage_.Increment(); }

 private:
  struct EventCounter {
    std::int64_t EventCounts::* event;
    Counter* counter;
  };

  Counter& transactions_;
  Counter& damage_;
  std::vector<EventCounter> event_counters_;
};

}  // namespace levee::queue
