#include "archive/times/local_times.h"

#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <unicode/calendar.h>
#include <unicode/smpdtfmt.h>
#include <unicode/uchar.h>

namespace levee::archive {
namespace {

constexpr std::size_t kNumbersInDate = 3;
constexpr char kNumberMark = '#';

// A text with its numbers taken out, in lower case and without spaces or marks of direction, which
// differ between versions of Unicode's data. "1:05 p. m." is "#:#p.m." with 1 and 5.
struct TimePattern {
  explicit TimePattern(const icu::UnicodeString& spelled) {
    constexpr int kLargestNumber = 99'999;

    icu::UnicodeString kept;
    bool is_in_number = false;
    for (int index = 0; index < spelled.length(); index = spelled.moveIndex32(index, 1)) {
      const UChar32 character = spelled.char32At(index);
      const bool is_digit = u_isdigit(character);

      if (is_digit && !is_in_number) {
        numbers.push_back(0);
        kept.append(kNumberMark);
      }
      if (is_digit) {
        numbers.back() =
            std::min(numbers.back() * 10 + u_charDigitValue(character), kLargestNumber);
      } else if (!u_isUWhiteSpace(character) && u_charType(character) != U_FORMAT_CHAR) {
        kept.append(character == kNumberMark ? '?' : u_tolower(character));
      }
      is_in_number = is_digit;
    }
    kept.toUTF8String(text);
  }

  std::string text;
  std::vector<int> numbers;
};

// The patterns that the locales give for known times, in which unknown times are then looked up.
// ICU's own parser would need to be told the locale, and no export names it.
class LocaleFormats {
 public:
  LocaleFormats() {
    int count = 0;
    const icu::Locale* locales = icu::DateFormat::getAvailableLocales(count);
    for (const icu::Locale& locale : std::span(locales, count)) {
      learn(locale);
    }
  }

  // The hour of the day, if the pattern is that of a date followed by a time, and can mean only one
  // hour.
  std::optional<int> hour_in(const TimePattern& time_pattern) const {
    for (const std::string& date : dates_) {
      if (!time_pattern.text.starts_with(date)) {
        continue;
      }

      std::string clock = time_pattern.text.substr(date.size());
      clock.erase(0, clock.starts_with(',') ? 1 : 0);
      const auto hours = hours_.find({clock, time_pattern.numbers.at(kNumbersInDate)});
      if (hours != hours_.end() && hours->second.size() == 1) {
        return *hours->second.begin();
      }
    }
    return std::nullopt;
  }

  // The day that these numbers are in the one calendar that puts them between 2000 and now.
  std::optional<absl::CivilDay> day_in_other_calendar(std::span<const int> numbers) const {
    constexpr absl::CivilDay kEarliest(2000, 1, 1);

    std::set<absl::CivilDay> days;
    for (const auto& [kind, prototype] : calendars_) {
      const bool is_year_first = kind.second;
      const std::unique_ptr<icu::Calendar> calendar(prototype->clone());
      calendar->setLenient(false);
      calendar->clear();
      calendar->set(numbers[is_year_first ? 0 : 2], numbers[1] - 1, numbers[is_year_first ? 2 : 0]);

      UErrorCode status = U_ZERO_ERROR;
      const absl::Time midnight = absl::FromUDate(calendar->getTime(status));
      const absl::CivilDay day = absl::ToCivilDay(midnight, absl::UTCTimeZone());
      if (U_SUCCESS(status) && day >= kEarliest && midnight < absl::Now() + absl::Hours(24)) {
        days.insert(day);
      }
    }
    return days.size() == 1 ? std::optional(*days.begin()) : std::nullopt;
  }

 private:
  using Format = std::unique_ptr<icu::DateFormat>;

  static icu::UnicodeString icu_pattern_of(const Format& format) {
    icu::UnicodeString pattern;
    return static_cast<const icu::SimpleDateFormat&>(*format).toPattern(pattern);
  }

  static TimePattern pattern_at(const icu::DateFormat& format, int hour) {
    icu::UnicodeString spelled;
    return TimePattern(format.format(hour * U_MILLIS_PER_HOUR + U_MILLIS_PER_MINUTE, spelled));
  }

  void learn(const icu::Locale& locale) {
    const Format date(icu::DateFormat::createDateInstance(icu::DateFormat::kShort, locale));
    const Format minutes(icu::DateFormat::createTimeInstance(icu::DateFormat::kShort, locale));
    const Format seconds(icu::DateFormat::createTimeInstance(icu::DateFormat::kMedium, locale));
    if (!date || !minutes || !seconds) {
      return;
    }

    date->setTimeZone(*icu::TimeZone::getGMT());
    learn_date(date);

    // A user can choose a 12-hour clock in any locale, and gets its words for AM and PM.
    auto& clock = static_cast<icu::SimpleDateFormat&>(*minutes);
    clock.setTimeZone(*icu::TimeZone::getGMT());
    for (const icu::UnicodeString& pattern :
         std::vector<icu::UnicodeString>{icu_pattern_of(minutes), icu_pattern_of(seconds),
                                         u"h:mm a", u"a h:mm", u"h:mm:ss a", u"a h:mm:ss"}) {
      clock.applyPattern(pattern);
      learn_clock(clock);
    }
  }

  void learn_date(const Format& date) {
    if (const TimePattern time_pattern = pattern_at(*date, 0);
        time_pattern.numbers.size() == kNumbersInDate) {
      dates_.insert(time_pattern.text);
    }

    const icu::UnicodeString pattern = icu_pattern_of(date);
    const bool is_year_first = pattern.indexOf(u'y') < pattern.indexOf(u'd');
    if (const std::string type = date->getCalendar()->getType(); type != "gregorian") {
      calendars_[{type, is_year_first}].reset(date->getCalendar()->clone());
    }
  }

  void learn_clock(const icu::DateFormat& clock) {
    constexpr int kHoursInDay = 24;

    for (int hour = 0; hour < kHoursInDay; ++hour) {
      if (const TimePattern time_pattern = pattern_at(clock, hour);
          time_pattern.numbers.size() > 1) {
        hours_[{time_pattern.text, time_pattern.numbers.front()}].insert(hour);
      }
    }
  }

  std::set<std::string> dates_;

  // The hours of the day that a time can mean, by its pattern and the hour that it shows.
  std::map<std::pair<std::string, int>, std::set<int>> hours_;

  // By the calendar's type, and whether the year comes first.
  std::map<std::pair<std::string, bool>, std::unique_ptr<icu::Calendar>> calendars_;
};

}  // namespace

std::optional<std::string> normalize_local_time(std::string_view text, bool may_be_other_calendar) {
  TimePattern time_pattern(
      icu::UnicodeString::fromUTF8(icu::StringPiece(text.data(), text.size())));
  const bool is_numeric =
      time_pattern.text.starts_with(kNumberMark) && time_pattern.text.find(kNumberMark, 1) == 2;
  if (!is_numeric || time_pattern.numbers.size() < kNumbersInDate + 2) {
    return std::nullopt;
  }

  static const LocaleFormats kFormats;
  const std::optional<int> hour = kFormats.hour_in(time_pattern);
  if (!hour) {
    return std::nullopt;
  }

  std::vector<int>& numbers = time_pattern.numbers;
  numbers.push_back(0);  // The seconds, where there are none.
  const std::string clock = fmt::format("{}:{:02}:{:02}", *hour, numbers[4], numbers[5]);

  if (const auto day =
          may_be_other_calendar ? kFormats.day_in_other_calendar(numbers) : std::nullopt) {
    return fmt::format("{} {}", absl::FormatCivilTime(*day), clock);
  }
  return fmt::format("{:02}/{:02}/{:02} {}", numbers[0], numbers[1], numbers[2], clock);
}

}  // namespace levee::archive
