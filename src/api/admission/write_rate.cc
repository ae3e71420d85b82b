#include "api/admission/write_rate.h"

#include <algorithm>

#include "base/text.h"

namespace levee::api {

Result<> WriteRate::charge(const Principal& principal, std::int64_t writes) {
  if (options_.per_second == 0) {
    return {};
  }
  if (writes > options_.burst) {
    return invalid("an end user's batch may have at most {} items, got {}", options_.burst, writes);
  }

  const Duration per_write = Duration(std::chrono::seconds(1)) / options_.per_second;
  const Time now = clock_.now();
  const Time latest = now + per_write * options_.burst;

  const std::scoped_lock lock(mutex_);
  if (full_at_.size() >= sweep_at_size_) {
    forget_full_buckets(now);
  }

  // The upper bound matters only if the clock has stepped back.
  Time& full_at = full_at_[{principal.account, principal.user}];
  full_at = std::clamp(full_at, now, latest);
  if (full_at + per_write * writes > latest) {
    return fail(Code::kResourceExhausted, "user {} is writing more than {} times a second",
                quote(principal.user), options_.per_second);
  }
  full_at += per_write * writes;
  return {};
}

// It runs each time that the map has doubled, so its cost for each write is constant.
void WriteRate::forget_full_buckets(Time now) {
  constexpr std::size_t kFewUsers = 1024;

  absl::erase_if(full_at_, [now](const auto& bucket) { return bucket.second <= now; });
  sweep_at_size_ = std::max(kFewUsers, 2 * full_at_.size());
}

}  // namespace levee::api
