#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace levee {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

// Milliseconds since 1970, rounded down.
constexpr std::int64_t to_unix_ms(Time time) {
  return std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count();
}

constexpr Time from_unix_ms(std::int64_t unix_ms) {
  return Time(std::chrono::milliseconds(unix_ms));
}

// As `from_unix_ms`, for an unchecked number. Gives nothing if it is far outside the years 1 to
// 9999, where a Time may be unable to hold it.
constexpr std::optional<Time> try_from_unix_ms(std::int64_t unix_ms) {
  constexpr std::int64_t kFarthest = std::int64_t{1} << 48;
  if (unix_ms < -kFarthest || unix_ms > kFarthest) {
    return std::nullopt;
  }
  return from_unix_ms(unix_ms);
}

// Reads RFC 3339, with a T or a space before the time. A time without a zone is ambiguous, and is
// refused. `field` names the value in the error.
Result<Time> parse_time(std::string_view field, std::string_view text);

// Writes RFC 3339 in UTC with milliseconds: 2024-12-25T12:37:29.980Z.
std::string format_time(Time time);
void append_time(std::string& out, Time time);

}  // namespace levee
