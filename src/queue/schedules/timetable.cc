#include "queue/schedules/timetable.h"

#include <cstdlib>
#include <filesystem>
#include <ranges>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace levee::queue {
namespace {

// Neither RFC 3339 nor a protobuf Timestamp can express this time, or a later one.
constexpr Time kEndOfCalendar = std::chrono::sys_days(std::chrono::year(10'000) / 1 / 1);

// Such as "Etc/GMT+5". That rules out paths, "localtime", and other spellings of the same file.
bool has_shape_of_zone(std::string_view name) {
  const auto is_name_character = [](char character) {
    return absl::ascii_isalnum(character) || std::string_view("_+-").contains(character);
  };
  const auto is_part = [&](const auto& part) {
    return !part.empty() && absl::ascii_isupper(part.front()) &&
           std::ranges::all_of(part, is_name_character);
  };
  return std::ranges::all_of(std::views::split(name, '/'), is_part);
}

// Abseil remembers every name that it is asked for, so it must not be given those that don't exist.
bool has_zone_file(const std::string& name) {
  const char* const chosen = std::getenv("TZDIR");
  const std::filesystem::path folder =
      chosen != nullptr && *chosen != '\0' ? chosen : "/usr/share/zoneinfo";

  std::error_code ignored;
  return std::filesystem::is_regular_file(folder / name, ignored);
}

}  // namespace

Result<absl::TimeZone> load_zone(const std::string& name) {
  absl::TimeZone zone = absl::UTCTimeZone();
  if (name == "UTC" ||
      (has_shape_of_zone(name) && has_zone_file(name) && absl::LoadTimeZone(name, &zone))) {
    return zone;
  }
  return invalid(
      "timezone must be an IANA name that the server knows, such as UTC or "
      "Europe/Berlin, got {}",
      quote(name));
}

Result<> check_all_but_zone(const Timing& timing) {
  if (timing.cron.empty() == !timing.every) {
    return invalid("give either cron or every_ms");
  }
  if (timing.every) {
    return check_ms("every_ms", *timing.every, kMinScheduleInterval, kMaxDelay);
  }
  LEVEE_TRY(Cron::parse(timing.cron));
  return {};
}

Result<Timetable> Timetable::make(const Timing& timing, Time anchor) {
  Timetable timetable;
  if (timing.every) {
    LEVEE_TRY(check_all_but_zone(timing));
    timetable.every_ = *timing.every;
    timetable.anchor_ = anchor;
  } else {
    timetable.cron_ = LEVEE_TRY(Cron::parse(timing.cron));
    timetable.zone_ = LEVEE_TRY(load_zone(timing.timezone));
  }
  return timetable;
}

Time Timetable::next_after(Time time) const {
  if (time >= kEndOfCalendar) {
    return kNever;
  }

  Time next;
  if (cron_) {
    const absl::Time match = next_match_after(absl::FromUnixMillis(to_unix_ms(time)));
    next = from_unix_ms(absl::ToUnixMillis(match));
  } else {
    const std::int64_t intervals_passed = (std::max(time, anchor_) - anchor_) / every_;
    next = anchor_ + (intervals_passed + 1) * every_;
  }
  return next < kEndOfCalendar ? next : kNever;
}

// A binary search. `known` is always one of the times, and none lies between `bound` and `end`.
Time Timetable::last_before(Time end, Time known) const {
  for (Time bound = end; next_after(known) < end;) {
    const Time middle = known + (bound - known) / 2;
    if (const Time next = next_after(middle); next < end) {
      known = next;
    } else {
      bound = middle;
    }
  }
  return known;
}

absl::Time Timetable::next_match_after(absl::Time time) const {
  const absl::CivilSecond local = absl::ToCivilSecond(time, zone_);
  const absl::TimeZone::TimeInfo here = zone_.At(local);
  if (here.kind != absl::TimeZone::TimeInfo::REPEATED) {
    return first_match_from(local + 1);
  }

  // The clocks pass twice through the local times from `begin` up to `end`.
  const absl::CivilSecond begin = absl::ToCivilSecond(here.trans, zone_);
  const absl::CivilSecond end = begin + absl::ToInt64Seconds(here.post - here.pre);
  const bool is_second_pass = time >= here.trans;

  const absl::Time first = first_match_from(is_second_pass ? end : local + 1);
  if (!cron_->matches_every_hour()) {
    return first;
  }

  const absl::CivilSecond repeat = cron_->first_from(is_second_pass ? local + 1 : begin);
  return repeat < end ? std::min(first, zone_.At(repeat).post) : first;
}

// When the clocks first show, or jump over, the first match at or after that local time.
absl::Time Timetable::first_match_from(absl::CivilSecond local) const {
  const absl::TimeZone::TimeInfo match = zone_.At(cron_->first_from(local));
  return match.kind == absl::TimeZone::TimeInfo::SKIPPED ? match.trans : match.pre;
}

}  // namespace levee::queue
