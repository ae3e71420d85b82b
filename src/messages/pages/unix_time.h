#pragma once

#include <optional>
#include <string_view>

#include "messages/snowflake.h"

// A cursor in digits is an ID, so a Unix time that is given as one names a very different position.
// Seconds, milliseconds and microseconds read as IDs from the first days of 2015. Nanoseconds read
// as IDs of these years, and so are harder to tell.
namespace levee::messages {

// A read must accept every cursor that Levee hands out. A purge can't be undone, so it treats more
// numbers as mistaken Unix times.
enum class CursorUse { kRead, kPurge };

struct UnixTime {
  Time time;
  std::string_view unit;  // Such as "seconds".
};

// The recent Unix time that `cursor` was probably meant as, judged by the number alone.
std::optional<UnixTime> likely_unix_time(MessageId cursor, CursorUse use, Time now);

}  // namespace levee::messages
