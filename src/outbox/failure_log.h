#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "base/metrics.h"
#include "base/result.h"

namespace levee::outbox {

// Counts the failures of one of the relay's steps, and logs one of them a minute at most. It
// belongs to one loop.
class FailureLog {
 public:
  FailureLog(std::string step, Clock& clock, Metrics& metrics);

  void record(const Error& error);

 private:
  const std::string step_;
  Clock& clock_;
  Counter& failures_;
  std::optional<Time> logged_at_;
};

}  // namespace levee::outbox
