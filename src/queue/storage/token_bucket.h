#pragma once

#include <tuple>

#include "base/time.h"
#include "queue/settings.h"

namespace levee::queue {

// The state of a rate limit, in which a token is one start of a job. It counts tokens, not time, so
// a changed limit applies at once.
struct TokenBucket {
  double spent = 0;  // Tokens that had not been refilled yet at `updated_at`.
  Time updated_at;
  Time cleanup_at;  // When a timer will check whether this bucket can be dropped.

  // The earliest time for another start.
  Time ready_at(const RateLimit& rate) const;

  // When the bucket is full again, and so equal to a new one.
  Time full_at(const RateLimit& rate) const;

  void take(const RateLimit& rate, Time now);

  auto fields(this auto& self) { return std::tie(self.spent, self.updated_at, self.cleanup_at); }
  bool operator==(const TokenBucket&) const = default;
};

}  // namespace levee::queue
