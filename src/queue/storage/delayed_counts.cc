#include "queue/storage/delayed_counts.h"

#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// A job is counted in its millisecond and in its minute. A sum reads the milliseconds that remain
// of this minute, and then whole minutes.
constexpr std::uint8_t kByMillisecond = 0;
constexpr std::uint8_t kByMinute = 1;
constexpr std::int64_t kMillisecondsPerMinute = 60'000;

}  // namespace

void DelayedCounts::add(JobRecord& job, Time now) {
  job.is_counted_as_delayed = job.due > now;
  if (job.is_counted_as_delayed) {
    job.due = std::chrono::ceil<std::chrono::milliseconds>(job.due);
    count(job, +1);
  }
}

void DelayedCounts::remove(JobRecord& job) {
  if (std::exchange(job.is_counted_as_delayed, false)) {
    count(job, -1);
  }
}

void DelayedCounts::count(const JobRecord& job, std::int64_t change) {
  const FunctionPath path = job.path();
  const std::int64_t millisecond = to_unix_ms(job.due);

  counts_.open(keys::delayed_count(path, kByMillisecond, millisecond)) += change;
  counts_.open(keys::delayed_count(path, kByMinute, millisecond / kMillisecondsPerMinute)) +=
      change;
}

std::array<kv::KeyRange, 2> DelayedCounts::ranges_after(std::string_view account, Time now) {
  const auto intervals = [&](std::uint8_t scale, std::int64_t first, std::int64_t end) {
    return kv::KeyRange{keys::delayed_counts(account, scale, first),
                        keys::delayed_counts(account, scale, end)};
  };

  const std::int64_t next_minute = to_unix_ms(now) / kMillisecondsPerMinute + 1;
  return {intervals(kByMillisecond, to_unix_ms(now) + 1, next_minute * kMillisecondsPerMinute),
          intervals(kByMinute, next_minute, std::numeric_limits<std::int64_t>::max())};
}

}  // namespace levee::queue
