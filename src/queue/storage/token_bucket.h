#pragma once

#include <tuple>

#include "base/time.h"
#include "queue/settings.h"

namespace levee::queue {

// How much of a rate limit has been used. It counts starts, not time, so a changed limit applies
// to it at once.
struct Meter {
  double spent = 0;  // Starts that had not come back yet at `read_at`.
  Time read_at;
  Time reminder;  // When a timer will look whether this meter can be dropped.

  // The earliest time for another start.
  Time ready_at(const RateLimit& rate) const;

  // From when on this is as good as a new meter.
  Time rested_at(const RateLimit& rate) const;

  void charge(const RateLimit& rate, Time now);

  auto fields(this auto& self) { return std::tie(self.spent, self.read_at, self.reminder); }
  bool operator==(const Meter&) const = default;
};

}  // namespace levee::queue
