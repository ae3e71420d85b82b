#pragma once

#include <bitset>
#include <optional>
#include <string_view>

#include "archive/formats/reader.h"
#include "base/time.h"

namespace levee::archive {

// Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their size, and read
// without rounding. `field` names the value in the error.
Result<Time> parse_unix_time(std::string_view field, std::string_view text);

// Reads the times of one file, however they are spelled. It never guesses: where a time has no
// zone, or its day and month could be swapped, it fails with the flag that would tell.
class TimeReader {
 public:
  // `zone` is for times that have none.
  TimeReader(std::optional<absl::TimeZone> zone, std::optional<DateOrder> order);

  // With the source's flags, whose use it notes. `is_utc` if the file says so of all its times.
  explicit TimeReader(const Source& source, bool is_utc = false);

  // When a message was sent. In the hour that repeats when clocks go back, it takes the pass that
  // keeps the file's times running the way that they did.
  Result<Time> read_sent(std::string_view field, std::string_view text);

  // When a message was edited; nothing if the text is empty or says never.
  Result<std::optional<Time>> read_edited(std::string_view field, std::string_view text);

  // Whether the date could be one of several, by all the dates seen so far. A date such as
  // 31/01/2024 settles the others of its file.
  bool is_ambiguous(std::string_view text);

 private:
  using Orders = std::bitset<3>;  // By DateOrder.

  // What a time can mean. The two differ only in the hour that repeats.
  struct Instants {
    bool enclose(Time time) const { return first < time && time <= second; }

    Time first;
    Time second;
  };

  Result<Instants> read(std::string_view field, std::string_view text);
  void note_use(ReadFlag flag);
  Result<absl::CivilDay> read_day(std::string_view field, std::string_view date,
                                  std::string_view text);

  std::optional<absl::TimeZone> zone_;
  Orders possible_;
  bool is_order_given_;
  bool is_utc_ = false;
  FileState* file_ = nullptr;
  Time last_sent_ = Time::min();
  bool is_falling_ = false;
};

}  // namespace levee::archive
