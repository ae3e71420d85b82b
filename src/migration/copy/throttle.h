#pragma once

#include <cstdint>

#include "base/time.h"

namespace levee::migration {

// Decides how long a scan's workers pause between steps: enough to keep to a rate, and longer while
// live calls are slow.
class Throttle {
 public:
  // Zero turns either limit off.
  Throttle(std::int64_t records_a_second, Duration max_latency)
      : rate_(records_a_second), max_latency_(max_latency) {}

  // How many records the next step should take, at most `wanted`.
  std::size_t step_size(std::size_t wanted) const;

  // Call it after each step, with how long live calls are taking.
  Duration pause_after(std::size_t records, Duration live_latency, Time now);

  bool is_backing_off() const { return back_off_ > Duration(0); }

 private:
  const std::int64_t rate_;
  const Duration max_latency_;
  Time next_step_at_;
  Duration back_off_{0};
};

}  // namespace levee::migration
