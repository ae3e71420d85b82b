#include "queue/schedules/cron.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/text.h"

namespace levee::queue {
namespace {

constexpr std::size_t kMaxCronBytes = 1000;

constexpr int kSunday = 0;
constexpr int kSundayAtEnd = 7;

constexpr auto kMonthNames = std::to_array<std::string_view>(
    {"JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"});
constexpr auto kWeekdayNames =
    std::to_array<std::string_view>({"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"});

struct CronField {
  std::string_view name;
  int least = 0;
  int most = 0;
  std::span<const std::string_view> value_names;  // From `least` on.
};

constexpr CronField kSecondField{"second", 0, 59};
constexpr CronField kMinuteField{"minute", 0, 59};
constexpr CronField kHourField{"hour", 0, 23};
constexpr CronField kDayField{"day of the month", 1, 31};
constexpr CronField kMonthField{"month", 1, 12, kMonthNames};
constexpr CronField kWeekdayField{"day of the week", kSunday, kSundayAtEnd, kWeekdayNames};

struct CronShorthand {
  std::string_view name;
  std::string_view expression;
};

constexpr auto kCronShorthands = std::to_array<CronShorthand>({
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
    {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
});

struct CronRange {
  int first = 0;
  int last = 0;
};

Result<int> parse_cron_value(const CronField& field, std::string_view text) {
  const std::span<const std::string_view> names = field.value_names;
  const auto named = std::ranges::find(names, absl::AsciiStrToUpper(std::string(text)));
  if (named != names.end()) {
    return field.least + static_cast<int>(named - names.begin());
  }

  const std::optional<int> value = parse_number<int>(text);
  if (!value || *value < field.least || *value > field.most) {
    const std::string or_name =
        names.empty() ? "" : fmt::format(" or {} to {}", names.front(), names.back());
    return invalid("cron: the {} must be {} to {}{}, got {}", field.name, field.least, field.most,
                   or_name, quote(text));
  }
  return *value;
}

// Before a step, a single value stands for the range from there on.
Result<CronRange> parse_cron_range(const CronField& field, std::string_view text, bool has_step) {
  if (text == "*" || text == "?") {
    return CronRange{field.least, field.most};
  }

  const auto [first_text, last_text] = cut_at(text, '-');
  const int first = LEVEE_TRY(parse_cron_value(field, first_text));
  if (!text.contains('-')) {
    return CronRange{first, has_step ? field.most : first};
  }

  const int last = LEVEE_TRY(parse_cron_value(field, last_text));
  if (first <= last) {
    return CronRange{first, last};
  }
  if (&field == &kWeekdayField && last == kSunday) {
    return CronRange{first, kSundayAtEnd};
  }
  return invalid("cron: a range of the {} must ascend, got {}", field.name, quote(text));
}

Result<int> parse_cron_step(const CronField& field, std::string_view text) {
  const int most = field.most - field.least + 1;
  const std::optional<int> step = parse_number<int>(text);
  if (!step || *step < 1 || *step > most) {
    return invalid("cron: a step of the {} must be 1 to {}, got {}", field.name, most, quote(text));
  }
  return *step;
}

Result<Cron::Values> parse_cron_field(const CronField& field, const std::string& text) {
  const std::vector<std::string> items = absl::StrSplit(text, ',');

  Cron::Values values;
  for (const std::string& item : items) {
    const bool has_step = item.contains('/');
    const auto [range_text, step_text] = cut_at(item, '/');
    const CronRange range = LEVEE_TRY(parse_cron_range(field, range_text, has_step));
    const int step = LEVEE_TRY(parse_cron_step(field, has_step ? step_text : "1"));

    for (int value = range.first; value <= range.last; value += step) {
      values.set(value);
    }
  }
  return values;
}

// Returns six fields, the seconds first.
Result<std::vector<std::string>> split_cron_fields(std::string_view expression) {
  LEVEE_TRY(check_byte_count("cron", expression.size(), kMaxCronBytes));

  const auto shorthand = std::ranges::find(kCronShorthands, expression, &CronShorthand::name);
  const std::string text(shorthand == kCronShorthands.end() ? expression : shorthand->expression);
  if (text.starts_with('@')) {
    return invalid(
        "cron: a shorthand must be @yearly, @monthly, @weekly, @daily or @hourly, got {}",
        quote(text));
  }

  std::vector<std::string> fields = absl::StrSplit(text, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (fields.size() == 5) {
    fields.insert(fields.begin(), "0");
  }
  if (fields.size() != 6) {
    return invalid("cron must have 5 fields, or 6 with the seconds first, got {} in {}",
                   fields.size(), quote(text));
  }
  return fields;
}

// As in Vixie cron, only the first character counts. So "*/2" is unrestricted.
bool is_unrestricted(std::string_view field) {
  return field.starts_with('*') || field.starts_with('?');
}

}  // namespace

Result<Cron> Cron::parse(std::string_view expression) {
  const std::vector<std::string> fields = LEVEE_TRY(split_cron_fields(expression));

  Cron cron;
  cron.seconds_ = LEVEE_TRY(parse_cron_field(kSecondField, fields[0]));
  cron.minutes_ = LEVEE_TRY(parse_cron_field(kMinuteField, fields[1]));
  cron.hours_ = LEVEE_TRY(parse_cron_field(kHourField, fields[2]));
  cron.days_ = LEVEE_TRY(parse_cron_field(kDayField, fields[3]));
  cron.months_ = LEVEE_TRY(parse_cron_field(kMonthField, fields[4]));
  cron.weekdays_ = LEVEE_TRY(parse_cron_field(kWeekdayField, fields[5]));

  if (cron.weekdays_[kSundayAtEnd]) {
    cron.weekdays_.set(kSunday);
  }
  cron.needs_both_days_ = is_unrestricted(fields[3]) || is_unrestricted(fields[5]);

  if (cron.needs_both_days_ && !cron.has_possible_date()) {
    return invalid("cron: {} never matches, because none of its months has such a day",
                   quote(expression));
  }
  return cron;
}

// Each step goes to the start of the next month, day, hour, minute or second.
absl::CivilSecond Cron::first_from(absl::CivilSecond from) const {
  while (true) {
    if (!months_[from.month()]) {
      from = absl::CivilMonth(from) + 1;
    } else if (!matches_day(absl::CivilDay(from))) {
      from = absl::CivilDay(from) + 1;
    } else if (!hours_[from.hour()]) {
      from = absl::CivilHour(from) + 1;
    } else if (!minutes_[from.minute()]) {
      from = absl::CivilMinute(from) + 1;
    } else if (!seconds_[from.second()]) {
      ++from;
    } else {
      return from;
    }
  }
}

bool Cron::matches_every_hour() const {
  return hours_.count() == kHourField.most + 1;
}

bool Cron::matches_day(absl::CivilDay day) const {
  constexpr absl::CivilDay kASunday(2000, 1, 2);
  constexpr int kWeek = kWeekdayNames.size();

  const bool is_day = days_[day.day()];
  const bool is_weekday = weekdays_[((day - kASunday) % kWeek + kWeek) % kWeek];
  return needs_both_days_ ? is_day && is_weekday : is_day || is_weekday;
}

// Every date falls on each day of the week in some year, so those don't matter here.
bool Cron::has_possible_date() const {
  constexpr int kLeapYear = 2000;

  int first_day = kDayField.least;
  while (!days_[first_day]) {
    ++first_day;
  }

  for (int month = kMonthField.least; month <= kMonthField.most; ++month) {
    if (months_[month] && absl::CivilDay(kLeapYear, month, first_day).month() == month) {
      return true;
    }
  }
  return false;
}

}  // namespace levee::queue
