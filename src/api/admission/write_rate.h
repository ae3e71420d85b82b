#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "api/principal.h"
#include "base/clock.h"

namespace levee::api {

// A token bucket for each end user's writes. It remembers only the users whose buckets aren't full.
// Thread-safe.
class WriteRate {
 public:
  struct Options {
    std::int64_t per_second = 0;  // 0 for no limit.
    std::int64_t burst = 0;
  };

  WriteRate(const Options& options, const Clock& clock) : options_(options), clock_(clock) {}

  // Takes `writes` from the user's bucket, or else takes none and fails with kResourceExhausted.
  Result<> charge(const Principal& principal, std::int64_t writes);

 private:
  void forget_full_buckets(Time now);

  const Options options_;
  const Clock& clock_;

  std::mutex mutex_;
  absl::flat_hash_map<std::pair<std::string, std::string>, Time> full_at_;  // By account and user.
  std::size_t sweep_at_size_ = 0;
};

}  // namespace levee::api
