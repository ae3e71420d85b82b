#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/time.h"

namespace levee::activity {

// A histogram of durations, from a microsecond to 12 days, with eight buckets to each doubling.
// Prometheus's few buckets can't tell a cached page's 10 µs from 100.
class Latencies {
 public:
  void add(Duration duration);
  void operator+=(const Latencies& other);

  // The duration that `fraction` of the samples didn't exceed, to within 7%. Nothing if there are
  // no samples.
  std::optional<Duration> percentile(double fraction) const;

 private:
  static constexpr int kFineBits = 3;
  static constexpr int kMaxBits = 40;

  std::array<std::uint32_t, (kMaxBits - kFineBits + 1) << kFineBits> buckets_{};
  std::uint64_t count_ = 0;
};

}  // namespace levee::activity
