#pragma once

#include <bitset>
#include <string_view>

#include <absl/time/civil_time.h>

#include "base/result.h"

namespace levee::queue {

// A cron expression: the set of wall-clock times that it matches. It knows nothing of time zones.
// docs/schedules.md has the syntax.
class Cron {
 public:
  using Values = std::bitset<60>;  // Those that one field matches.

  // An error names the field that is wrong. An expression that never matches is an error too.
  static Result<Cron> parse(std::string_view expression);

  // The first match at or after `from`. There always is one.
  absl::CivilSecond first_from(absl::CivilSecond from) const;

  bool matches_every_hour() const;

 private:
  Cron() = default;

  bool matches_day(absl::CivilDay day) const;
  bool has_possible_date() const;

  Values seconds_;
  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;  // Sunday is 0.

  // If both day fields are restricted, a day need match only one of them.
  bool needs_both_days_ = true;
};

}  // namespace levee::queue
