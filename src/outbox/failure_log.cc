#include "outbox/failure_log.h"

#include <spdlog/spdlog.h>

#include "base/text.h"

namespace levee::outbox {
namespace {

constexpr Duration kLogEvery = std::chrono::minutes(1);

}  // namespace

FailureLog::FailureLog(std::string step, Clock& clock, Metrics& metrics)
    : step_(std::move(step)),
      clock_(clock),
      failures_(metrics.counter("levee_outbox_failures_total",
                                "Failures in taking messages' jobs to the queue.",
                                {{"step", step_}})) {}

void FailureLog::record(const Error& error) {
  failures_.Increment();

  const Time now = clock_.now();
  if (!logged_at_ || std::chrono::abs(now - *logged_at_) >= kLogEvery) {
    logged_at_ = now;
    spdlog::warn("the outbox failed to {}, and will try again: {}", step_,
                 printable(error.message));
  }
}

}  // namespace levee::outbox
