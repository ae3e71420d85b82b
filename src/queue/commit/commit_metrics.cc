#include "queue/commit/commit_metrics.h"

#include <array>
#include <utility>

namespace levee::queue {
namespace {

constexpr std::array kEventNames = {
    std::pair{&EventCounts::enqueued, "enqueued"},
    std::pair{&EventCounts::leased, "leased"},
    std::pair{&EventCounts::completed, "completed"},
    std::pair{&EventCounts::failed, "failed"},
    std::pair{&EventCounts::expired, "expired"},
    std::pair{&EventCounts::released, "released"},
    std::pair{&EventCounts::died, "died"},
    std::pair{&EventCounts::cancelled, "cancelled"},
    std::pair{&EventCounts::redriven, "redriven"},
    std::pair{&EventCounts::set_aside, "set_aside"},
    std::pair{&EventCounts::timed_out, "timed_out"},
    std::pair{&EventCounts::debounced, "debounced"},
};

}  // namespace

CommitMetrics::CommitMetrics(Metrics& metrics)
    : transactions_(
          metrics.counter("levee_queue_transactions_total", "Transactions of the job queue")),
      damage_(metrics.counter("levee_queue_damage_total",
                              "Times that the job queue met a damaged record")) {
  for (const auto& [event, label] : kEventNames) {
    Counter& counter = metrics.counter("levee_jobs_total", "Jobs, by event", {{"event", label}});
    event_counters_.push_back({event, &counter});
  }
}

void CommitMetrics::count_commit(const EventCounts& events) {
  transactions_.Increment();
  for (const auto& [event, counter] : event_counters_) {
    counter->Increment(events.*event);
  }
}

}  // namespace levee::queue
