#include "messages/pages/unix_time.h"

#include <array>

namespace levee::messages {
namespace {

namespace chrono = std::chrono;

// How far from now a time counts as recent.
constexpr chrono::years kRecentPast{30};
constexpr chrono::years kRecentFuture{1};

// No clock that is merely a little wrong gives an ID this far ahead.
constexpr chrono::weeks kIdFuture{1};

struct Unit {
  std::string_view name;
  std::int64_t per_second;
};

constexpr Unit kNanoseconds{"nanoseconds", std::nano::den};
constexpr std::array<Unit, 3> kCoarserUnits = {{
    {"seconds", 1},
    {"milliseconds", std::milli::den},
    {"microseconds", std::micro::den},
}};

std::optional<UnixTime> recent_time(MessageId cursor, Unit unit, Time now) {
  const chrono::sys_seconds second{chrono::seconds(number(cursor) / unit.per_second)};
  const chrono::sys_seconds this_second = chrono::floor<chrono::seconds>(now);
  if (second < this_second - kRecentPast || second > this_second + kRecentFuture) {
    return std::nullopt;
  }

  const Duration fraction(number(cursor) % unit.per_second * std::micro::den / unit.per_second);
  return UnixTime{second + fraction, unit.name};
}

// Levee and its clients both make such IDs from times.
bool is_edge_of_millisecond(MessageId id) {
  return id == first_id_at(time_of(id)) || id == last_id_at(time_of(id));
}

// For a cursor that reads as the recent time `unix_time` in nanoseconds.
bool is_likelier_an_id(MessageId cursor, Time unix_time, CursorUse use, Time now) {
  if (time_of(cursor) > now + kIdFuture) {
    return false;
  }
  if (use == CursorUse::kRead || is_edge_of_millisecond(cursor)) {
    return true;
  }

  const bool is_whole_milliseconds = number(cursor) % (std::nano::den / std::milli::den) == 0;
  const bool is_nearer_as_id = chrono::abs(time_of(cursor) - now) <= chrono::abs(unix_time - now);
  return !is_whole_milliseconds && is_nearer_as_id;
}

}  // namespace

std::optional<UnixTime> likely_unix_time(MessageId cursor, CursorUse use, Time now) {
  if (use == CursorUse::kRead && is_edge_of_millisecond(cursor)) {
    return std::nullopt;
  }

  if (const std::optional<UnixTime> meant = recent_time(cursor, kNanoseconds, now)) {
    return is_likelier_an_id(cursor, meant->time, use, now) ? std::nullopt : meant;
  }
  for (const Unit& unit : kCoarserUnits) {
    if (const std::optional<UnixTime> meant = recent_time(cursor, unit, now)) {
      return meant;
    }
  }
  return std::nullopt;
}

}  // namespace levee::messages
