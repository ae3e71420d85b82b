#pragma once

#include <tuple>

#include "base/time.h"
#include "queue/settings.h"

namespace levee::queue {

// How much of a rate limit has been used. It counts starts, not time, so a changed limit applies
// to it at once.
struct TokenBucket {
  double spent = 0;  // Starts that had not come back yet at `read_at`.
  Time updated_at;
  Time cleanup_at;  // When a timer will look whether this meter can be dropped.

  // The earliest time for another start.
  Time ready_at(const RateLimit& rate) const;

  // From when on this is as good as a new meter.
  Time full_at(const RateLimit& rate) const;

  void take(const RateLimit& rate, Time now);

  auto fields(this auto& self) { return std::tie(self.spent, self.updated_at, self.cleanup_at); }
  bool operator==(const TokenBucket&) const = default;
};

}  // namespace levee::queue
