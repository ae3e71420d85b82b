#pragma once

#include <cstdint>
#include <limits>
#include <utility>

#include "base/time.h"

namespace levee::messages {

// 42 signed bits of milliseconds since 2015, 10 bits of node and 12 of counter. The sign lets
// history from before 2015 keep its order. The times run from 1945 to 2084.
enum class Snowflake : std::int64_t {};

// IDs and versions are drawn from one rising sequence, so they can be compared with each other.
using MessageId = Snowflake;
using Version = Snowflake;

// Bounds for ranges. No message has either as its ID.
inline constexpr Snowflake kBeforeAll{std::numeric_limits<std::int64_t>::min()};
inline constexpr Snowflake kAfterAll{std::numeric_limits<std::int64_t>::max()};

inline constexpr int kCounterBits = 12;
inline constexpr int kNodeBits = 10;
inline constexpr int kTimeShift = kNodeBits + kCounterBits;
inline constexpr int kMaxNodeId = (1 << kNodeBits) - 1;
inline constexpr std::int64_t kEpochUnixMs = 1'420'070'400'000;

constexpr std::int64_t number(Snowflake id) {
  return std::to_underlying(id);
}

constexpr Snowflake successor(Snowflake id) {
  return id == kAfterAll ? id : Snowflake{number(id) + 1};
}

constexpr Snowflake predecessor(Snowflake id) {
  return id == kBeforeAll ? id : Snowflake{number(id) - 1};
}

constexpr Time time_of(Snowflake id) {
  return from_unix_ms(kEpochUnixMs + (number(id) >> kTimeShift));
}

constexpr int node_of(Snowflake id) {
  return static_cast<int>(number(id) >> kCounterBits) & kMaxNodeId;
}

// The first ID of the millisecond. A time that no ID can hold gives kBeforeAll or kAfterAll.
constexpr Snowflake first_id_at(Time time) {
  if (time < time_of(kBeforeAll)) {
    return kBeforeAll;
  }
  if (to_unix_ms(time) > to_unix_ms(time_of(kAfterAll))) {
    return kAfterAll;
  }
  return Snowflake{(to_unix_ms(time) - kEpochUnixMs) << kTimeShift};
}

constexpr Snowflake last_id_at(Time time) {
  return Snowflake{number(first_id_at(time)) | ((1 << kTimeShift) - 1)};
}

}  // namespace levee::messages
