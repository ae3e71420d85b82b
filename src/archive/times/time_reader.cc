#include "archive/times/time_reader.h"

#include <array>
#include <set>
#include <span>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "archive/text/ascii.h"
#include "archive/text/read_errors.h"
#include "archive/times/local_times.h"

namespace levee::archive {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Dates are matched with one space between their parts.
constexpr std::array kPlainDates = {"%E4Y %m %d", "%d %b %E4Y",    "%d %b %y",     "%b %d %E4Y",
                                    "%b %d %y",   "%a %d %b %E4Y", "%a %b %d %E4Y"};
constexpr std::array<std::array<const char*, 2>, 3> kDatesByOrder = {{
    {"%d %m %E4Y", "%d %m %y"},
    {"%m %d %E4Y", "%m %d %y"},
    {"%E4Y %m %d", "%y %m %d"},
}};

constexpr std::array kZonedClocks = {"%H:%M:%E*S %Ez", "%H:%M %Ez", "%I:%M:%E*S %p %Ez",
                                     "%I:%M %p %Ez"};
constexpr std::array kLocalClocks = {"%H:%M:%E*S", "%H:%M", "%I:%M:%E*S %p", "%I:%M %p"};

std::optional<absl::Time> parse_any(std::span<const char* const> formats, const std::string& text) {
  absl::Time time;
  for (const char* format : formats) {
    if (absl::ParseTime(format, text, &time, nullptr)) {
      return time;
    }
  }
  return std::nullopt;
}

struct DateAndClock {
  explicit DateAndClock(std::string_view text) {
    const std::size_t colon = text.find(':');
    const std::size_t clock_start = colon == std::string_view::npos
                                        ? text.size()
                                        : text.find_last_not_of(kDigits, colon - 1) + 1;

    std::string_view day = text.substr(0, clock_start);
    day.remove_suffix(day.ends_with('T') || day.ends_with('t') ? 1 : 0);
    std::vector<std::string> parts =
        absl::StrSplit(std::string(day), absl::ByAnyChar(" -/.,"), absl::SkipEmpty());
    std::erase(parts, "at");
    date = parts.size() >= 3 ? absl::StrJoin(parts, " ") : "";

    // Recent versions of Unicode put a narrow space before AM and PM.
    const std::string spelled = absl::StrReplaceAll(
        clock_start < text.size() ? std::string(text.substr(clock_start)) : "0:00",
        {{"\u202f", " "},
         {"UTC+", "+"},
         {"UTC-", "-"},
         {"GMT+", "+"},
         {"GMT-", "-"},
         {"UTC", "Z"},
         {"GMT", "Z"},
         {",", "."}});

    clock = parse_any(kZonedClocks, spelled);
    is_zoned = clock.has_value();
    clock = is_zoned ? clock : parse_any(kLocalClocks, spelled);
  }

  // Whether it has a time of day, and a date of three numbers whose year has two digits or starts
  // with 19 or 20.
  bool is_plain_numeric() const {
    const std::vector<std::string> parts = absl::StrSplit(date, ' ');
    return clock && parts.size() == 3 && std::ranges::all_of(parts, [](const std::string& part) {
             return is_digits(part) &&
                    (part.size() <= 2 || part.starts_with("19") || part.starts_with("20"));
           });
  }

  std::string date;
  std::optional<absl::Time> clock;  // As a time of the first day of 1970.
  bool is_zoned = false;
};

// Only DiscordChatExporter is known to write the years of other calendars. Elsewhere one is a typo.
DateAndClock split_time(std::string_view text, const FileState* file) {
  DateAndClock parts(text);
  if (parts.is_zoned || parts.is_plain_numeric()) {
    return parts;
  }

  const bool is_discord_export = file != nullptr && file->product == Product::kDiscordExporter;
  const std::optional<std::string> plain = normalize_local_time(text, is_discord_export);
  return plain ? DateAndClock(*plain) : parts;
}

absl::CivilDay day_of(absl::Time midnight) {
  return absl::ToCivilDay(midnight, absl::UTCTimeZone());
}

bool is_decimal(std::string_view text) {
  const std::size_t point = text.find_first_of(".,");
  return is_digits(text.substr(0, point)) &&
         (point == std::string_view::npos || is_digits(text.substr(point + 1)));
}

Time from_abseil(absl::Time time) {
  return Time(Duration(absl::ToUnixMicros(time)));
}

// The ways in which databases, data frames and programs without a null write "never".
bool means_never(std::string_view text) {
  constexpr std::array kWords = {"", "0", "-", "null", "none", "na", "n/a", "nan", "nat"};
  constexpr std::array kZeroDays = {"0000-", "0001-", "1969-12-31", "1970-01-01"};

  return std::ranges::count(kWords, absl::AsciiStrToLower(std::string(text))) > 0 ||
         std::ranges::any_of(kZeroDays, [&](const char* day) { return text.starts_with(day); });
}

Failure not_a_time(std::string_view field, std::string_view text) {
  return invalid("{} must be a time such as 2024-12-25 12:37:29+01:00, got {}", field, quote(text));
}

}  // namespace

Result<Time> parse_unix_time(std::string_view field, std::string_view text) {
  constexpr std::size_t kSecondDigits = 10;
  constexpr std::size_t kMicrosecondDigits = 16;
  constexpr std::size_t kMaxDigits = 19;
  constexpr std::size_t kSpreadsheetDayDigits = 5;
  constexpr Time kEarliest = std::chrono::sys_days(std::chrono::year(1980) / 1 / 1);

  const std::string_view whole = text.substr(0, text.find_first_of(".,"));
  if (is_decimal(text) && whole.size() == kSpreadsheetDayDigits) {
    return invalid("{} is {}, a spreadsheet's count of days: format the column as a date and time",
                   field, quote(text));
  }

  // Until 2001 each unit has one digit less.
  std::string digits = fmt::format("{}{}{}", whole.size() % 3 == 0 ? "0" : "", whole,
                                   text.substr(std::min(whole.size() + 1, text.size())));
  digits.resize(kMicrosecondDigits, '0');

  const Time time(Duration(parse_number<std::int64_t>(digits).value_or(0)));
  if (!is_decimal(text) || whole.size() < kSecondDigits - 1 || whole.size() > kMaxDigits ||
      whole.size() % 3 == 2 || time < kEarliest) {
    return invalid("{} must be a Unix time since 1980, such as 1735130249.980, got {}", field,
                   quote(text));
  }
  return time;
}

TimeReader::TimeReader(std::optional<absl::TimeZone> zone, std::optional<DateOrder> order)
    : zone_(zone),
      possible_(order ? Orders().set(std::to_underlying(*order)) : Orders().set()),
      is_order_given_(order.has_value()) {}

TimeReader::TimeReader(const SourceFile& source, bool is_utc)
    : TimeReader(is_utc ? absl::UTCTimeZone() : source.options.timezone,
                 source.options.date_order) {
  is_utc_ = is_utc;
  file_ = &source.state();
}

Result<Time> TimeReader::read_sent(std::string_view field, std::string_view text) {
  const CandidateTimes candidates = LEVEE_TRY(read(field, trim(text)));

  Time time = candidates.first;
  if (candidates.first == candidates.second) {
    is_falling_ = time == last_sent_ ? is_falling_ : time < last_sent_;
  } else if (is_falling_ ? candidates.second <= last_sent_ : candidates.straddle(last_sent_)) {
    time = candidates.second;
  }

  last_sent_ = time;
  return time;
}

Result<std::optional<Time>> TimeReader::read_edited(std::string_view field, std::string_view text) {
  text = trim(text);
  if (means_never(text)) {
    return std::nullopt;
  }

  const CandidateTimes candidates = LEVEE_TRY(read(field, text));
  return candidates.straddle(last_sent_) ? candidates.second : candidates.first;
}

bool TimeReader::is_ambiguous(std::string_view text) {
  const bool starts_with_year = text.find_first_not_of(kDigits) == std::string_view("2024").size();
  if (starts_with_year || means_never(text) || is_decimal(text)) {
    return false;
  }

  const Result<absl::CivilDay> day = read_day("", split_time(trim(text), file_).date, text);
  return !day && day.error().code == Code::kFailedPrecondition;
}

Result<TimeReader::CandidateTimes> TimeReader::read(std::string_view field, std::string_view text) {
  if (is_decimal(text)) {
    const Time time = LEVEE_TRY(parse_unix_time(field, text));
    return CandidateTimes{time, time};
  }

  const DateAndClock parts = split_time(text, file_);
  if (!parts.clock) {
    return not_a_time(field, text);
  }

  const absl::CivilDay day = LEVEE_TRY(read_day(field, parts.date, text));
  if (!parts.is_zoned && !zone_) {
    return needs_flag("{} is {}, which has no time zone: give --timezone, as UTC or Europe/Berlin",
                      field, quote(text));
  }

  if (!parts.is_zoned && !is_utc_) {
    note_use(ReadFlag::kTimezone);
  }

  absl::Duration fraction;
  const std::int64_t seconds =
      absl::IDivDuration(*parts.clock - absl::UnixEpoch(), absl::Seconds(1), &fraction);
  const absl::TimeZone::TimeInfo candidates =
      (parts.is_zoned ? absl::UTCTimeZone() : *zone_).At(absl::CivilSecond(day) + seconds);

  const bool is_repeated = candidates.kind == absl::TimeZone::TimeInfo::REPEATED;
  return CandidateTimes{from_abseil(candidates.pre + fraction),
                        from_abseil((is_repeated ? candidates.post : candidates.pre) + fraction)};
}

void TimeReader::note_use(ReadFlag flag) {
  if (file_ != nullptr) {
    file_->use(flag);
  }
}

Result<absl::CivilDay> TimeReader::read_day(std::string_view field, std::string_view date,
                                            std::string_view text) {
  const std::string spelled(date);
  const bool starts_with_year = date.find(' ') == std::string_view("2024").size();
  if (!starts_with_year || possible_.test(std::to_underlying(DateOrder::kYearFirst))) {
    note_use(ReadFlag::kDateOrder);
  }
  if (starts_with_year || date.find_first_not_of(" 0123456789") != std::string_view::npos) {
    const std::optional<absl::Time> midnight = parse_any(kPlainDates, spelled);
    return midnight ? Result<absl::CivilDay>(day_of(*midnight)) : not_a_time(field, text);
  }

  Orders fitting;
  std::set<absl::CivilDay> days;
  for (std::size_t order = 0; order < kDatesByOrder.size(); ++order) {
    if (const std::optional<absl::Time> midnight = parse_any(kDatesByOrder.at(order), spelled)) {
      fitting.set(order);
      if (possible_.test(order)) {
        days.insert(day_of(*midnight));
      }
    }
  }

  if (fitting.none()) {
    return not_a_time(field, text);
  }
  if (days.empty() && is_order_given_) {
    return invalid("{} is {}, which doesn't fit --date-order", field, quote(text));
  }
  if (days.empty()) {
    return needs_flag("{} is {}, in another order than the file's other dates: give --date-order",
                      field, quote(text));
  }

  possible_ &= fitting;
  if (days.size() > 1) {
    return needs_flag("{} is {}, which could be {} or {}: give --date-order dmy, mdy or ymd", field,
                      quote(text), absl::FormatCivilTime(*days.begin()),
                      absl::FormatCivilTime(*days.rbegin()));
  }
  return *days.begin();
}

}  // namespace levee::archive
