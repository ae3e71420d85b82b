#pragma once

#include <chrono>
#include <cstdint>

#include "messages/snowflake.h"

namespace levee::cql {

// A bucket is a fixed span of time, numbered from the start of 2015. A channel has one partition
// for each bucket.
using Bucket = std::int32_t;

class Buckets {
 public:
  explicit Buckets(std::chrono::hours width) : width_(width) {}

  Bucket of(messages::MessageId id) const {
    const Duration elapsed = time_of(id) - kEpoch;
    const bool rounded_up = elapsed % width_ < Duration::zero();
    return static_cast<Bucket>(elapsed / width_ - (rounded_up ? 1 : 0));
  }

  messages::MessageId first_id(Bucket bucket) const {
    return messages::first_id_at(kEpoch + bucket * width_);
  }

  messages::MessageId last_id(Bucket bucket) const { return predecessor(first_id(bucket + 1)); }

 private:
  static constexpr Time kEpoch = from_unix_ms(messages::kEpochUnixMs);

  std::chrono::hours width_;
};

}  // namespace levee::cql
