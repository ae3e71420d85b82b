#pragma once

#include <optional>
#include <string>

#include <absl/time/time.h>

#include "queue/schedule.h"
#include "queue/schedules/cron.h"

namespace levee::queue {

// Takes only an IANA name that this machine's zone database has.
Result<absl::TimeZone> load_zone(const std::string& name);

// Checks all but the zone, which one server may have and another lack.
Result<> check_all_but_zone(const Timing& timing);

// The times at which a schedule runs.
//
// Wall-clock times that a change of the clocks skips run once, at the moment of the change. Those
// that it repeats run the first time only. But an expression that matches every hour names no time
// of day, so it runs both times.
class Timetable {
 public:
  // The times of an interval are whole intervals after `anchor`.
  static Result<Timetable> make(const Timing& timing, Time anchor);

  // It is kNever if that is after the year 9999.
  Time next_after(Time time) const;

  // The last time before `end`. `known` must be one of the times before it. The cost grows only
  // with the logarithm of their distance.
  Time last_before(Time end, Time known) const;

 private:
  Timetable() = default;

  absl::Time next_match_after(absl::Time time) const;
  absl::Time first_match_from(absl::CivilSecond local) const;

  std::optional<Cron> cron_;
  absl::TimeZone zone_;

  // Without an expression:
  Duration every_{0};
  Time anchor_;
};

}  // namespace levee::queue
