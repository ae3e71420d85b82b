#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <absl/time/time.h>

namespace levee::archive {

enum class DateOrder { kDayFirst, kMonthFirst, kYearFirst };

// How a table writes a cell that holds a separator or a line break.
enum class Quoting {
  kCsv,        // In quotes.
  kNone,       // It has no such cells, and quotes are text.
  kBackslash,  // As \t and \n, and quotes are text.
};

// The import's flags, which supply what a file leaves out.
struct ReadOptions {
  static constexpr std::int64_t kDefaultMaxExpansion = 200;

  std::string account;
  std::string channel;
  std::string author;
  std::optional<absl::TimeZone> timezone;
  std::optional<DateOrder> date_order;
  std::map<std::string, std::string> columns;  // A column's name for each field.
  std::string encoding;
  std::optional<Quoting> quoting;
  std::int64_t max_expansion = kDefaultMaxExpansion;
};

// The options that only some files have a use for.
enum class ReadFlag { kChannel, kAuthor, kTimezone, kDateOrder, kMap, kEncoding, kQuoting };

}  // namespace levee::archive
