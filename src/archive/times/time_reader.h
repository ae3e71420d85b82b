#pragma once

#include <bitset>
#include <optional>
#include <string_view>

#include "archive/records/source_file.h"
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

  // Takes the zone and the order from the flags, and records in the file's state which of them it
  // used. `is_utc` means that the file declares all of its times to be UTC.
  explicit TimeReader(const SourceFile& source, bool is_utc = false);

  // Reads when a message was sent. A time in the hour that repeats when clocks go back has two
  // meanings: this takes the one that keeps the file's times rising, or falling, as they were.
  Result<Time> read_sent(std::string_view field, std::string_view text);

  // Reads when a message was edited. Returns nothing if the text is empty or means "never".
  Result<std::optional<Time>> read_edited(std::string_view field, std::string_view text);

  // Whether the date has several readings, given all the dates seen so far. A date such as
  // 31/01/2024 settles the order for its whole file.
  bool is_ambiguous(std::string_view text);

 private:
  using Orders = std::bitset<3>;  // By DateOrder.

  // The two instants that a local time can mean. They differ only in the hour that repeats.
  struct CandidateTimes {
    bool straddle(Time time) const { return first < time && time <= second; }

    Time first;
    Time second;
  };

  Result<CandidateTimes> read(std::string_view field, std::string_view text);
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
