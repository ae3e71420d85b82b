#include "queue/schedules/timetable.h"

#include <random>

#include "base/testing/support.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

Time at_utc(std::string_view text) {
  return must(parse_time("time", text));
}

// What a clock on the wall would find, if it were read every minute.
std::set<Time> times_by_watching(const Timing& timing, Time from, Time until) {
  const Cron cron = must(Cron::parse(timing.cron));
  const absl::TimeZone zone = must(load_zone(timing.timezone));
  const auto local = [&](Time time) {
    return absl::ToCivilSecond(absl::FromUnixMillis(to_unix_ms(time)), zone);
  };

  std::set<Time> times;
  absl::CivilSecond latest = local(from);
  for (Time time = from + 1min; time <= until; time += 1min) {
    const absl::CivilSecond shown = local(time);
    const bool has_reached_match = cron.first_from(latest + 1) <= shown;
    if (has_reached_match || (cron.matches_every_hour() && cron.first_from(shown) == shown)) {
      times.insert(time);
    }
    latest = std::max(latest, shown);
  }
  return times;
}

TEST(Timetable, AgreesWithAWallClockFromEveryMinuteAroundAChange) {
  const std::multimap<std::string, std::string> changes = {
      {"America/New_York", "2026-03-08T07:00:00Z"},
      {"America/New_York", "2025-11-02T06:00:00Z"},
      {"Australia/Lord_Howe", "2025-10-04T15:30:00Z"},
      {"Australia/Lord_Howe", "2026-04-04T15:00:00Z"},
      {"Pacific/Apia", "2011-12-30T10:00:00Z"},  // It skipped a whole day.
  };

  for (const auto& [zone, change] : changes) {
    for (const char* const cron : {"* * * * *", "10 * * * *", "*/20 1,2 * * *", "45 1 * * *"}) {
      const Timing timing{.cron = cron, .timezone = zone};
      const Timetable timetable = must(Timetable::make(timing, {}));
      const Time from = at_utc(change) - 2h;
      const std::set<Time> times = times_by_watching(timing, from, from + 30h);

      for (Time time = from; time < from + 4h; time += 30s) {
        ASSERT_EQ(format_time(timetable.next_after(time)), format_time(*times.upper_bound(time)))
            << cron << " in " << zone << " after " << format_time(time);
      }
    }
  }
}

TEST(Timetable, TheLastTimeBeforeAnotherIsTheOneThatAWalkFinds) {
  std::mt19937_64 random(1);
  for (const Timing& timing : {Timing{.cron = "0,1 0 2 * * *", .timezone = "America/New_York"},
                               Timing{.cron = "0 0 31 * *"}, Timing{.every = 7h + 1ms}}) {
    const Time start = at_utc("2025-06-01T00:00:00Z");
    const Timetable timetable = must(Timetable::make(timing, start));
    const Time first = timetable.next_after(start);

    for (Time time = first; time < start + std::chrono::days(300);) {
      const Time next = timetable.next_after(time);
      ASSERT_EQ(timetable.last_before(next, first), time);
      ASSERT_EQ(timetable.last_before(next - Duration(random() % (next - time).count()), first),
                time);
      time = next;
    }
  }
}

TEST(Timetable, EndsWithTheYear9999) {
  const Time last = at_utc("9999-12-31T00:00:00Z");
  const Timetable timetable = must(Timetable::make({.cron = "@daily"}, {}));
  EXPECT_EQ(timetable.next_after(last - 1s), last);
  EXPECT_EQ(timetable.next_after(last), kNever);
  EXPECT_EQ(timetable.next_after(kNever), kNever);
}

TEST(Timetable, AZoneMustBeAnIanaName) {
  for (const char* const name : {"UTC", "Etc/GMT+5", "America/Argentina/Buenos_Aires"}) {
    EXPECT_TRUE(load_zone(name)) << name;
  }
  for (const char* const name : {"", "Mars/Olympus", "Europe", "Europe//Berlin", "localtime",
                                 "Europe/../UTC", "/UTC", "+05:30", "Fixed/UTC+01:00:00"}) {
    EXPECT_THAT(load_zone(name), FailsWith(Code::kInvalidArgument, "timezone")) << name;
  }
}

}  // namespace
}  // namespace levee::queue
