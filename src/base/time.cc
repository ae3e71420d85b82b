#include "base/time.h"

#include <absl/time/time.h>
#include <fmt/compile.h>

#include "base/text.h"

namespace levee {

Result<Time> parse_time(std::string_view field, std::string_view text) {
  constexpr std::size_t kDateLength = std::string_view("2024-12-25").size();

  // This also keeps out the words that Abseil reads as infinite times.
  const bool starts_with_date = text.size() > kDateLength && text[4] == '-' && text[7] == '-';
  if (starts_with_date) {
    std::string spelled(text);
    if (spelled[kDateLength] == ' ') {
      spelled[kDateLength] = 'T';
    }

    absl::Time time;
    if (absl::ParseTime("%Y-%m-%d%ET%H:%M:%E*S%Ez", spelled, &time, nullptr)) {
      return Time(Duration(absl::ToUnixMicros(time)));
    }
    if (absl::ParseTime("%Y-%m-%d%ET%H:%M:%E*S", spelled, &time, nullptr)) {
      return invalid("{} has no time zone: add Z for UTC or an offset such as +02:00 to {}", field,
                     quote(text));
    }
  }
  return invalid("{} must be an RFC 3339 time such as 2024-12-25T12:37:29Z, got {}", field,
                 quote(text));
}

std::string format_time(Time time) {
  std::string out;
  append_time(out, time);
  return out;
}

void append_time(std::string& out, Time time) {
  namespace chrono = std::chrono;

  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(chrono::floor<chrono::milliseconds>(time - midnight));

  fmt::format_to(std::back_inserter(out), FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z"),
                 static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                 static_cast<unsigned>(date.day()), clock.hours().count(), clock.minutes().count(),
                 clock.seconds().count(), clock.subseconds().count());
}

}  // namespace levee
