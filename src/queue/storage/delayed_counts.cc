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

void Calendar::add(JobRecord& job, Time now) {
  job.is_in_calendar = job.due > now;
  if (job.is_in_calendar) {
    job.due = std::chrono::ceil<std::chrono::milliseconds>(job.due);
    count(job, +1);
  }
}

void Calendar::remove(JobRecord& job) {
  if (std::exchange(job.is_in_calendar, false)) {
    count(job, -1);
  }
}

void Calendar::count(const JobRecord& job, std::int64_t change) {
  const std::string& account = job.name.account;
  const std::int64_t millisecond = to_unix_ms(job.due);

  slots_.open(keys::calendar(account, kByMillisecond, millisecond)) += change;
  slots_.open(keys::calendar(account, kByMinute, millisecond / kMillisecondsPerMinute)) += change;
}

std::int64_t Calendar::count_after(kv::Reader& reader, std::string_view account, Time now) {
  std::int64_t total = 0;
  const auto add_slots = [&](std::uint8_t scale, std::int64_t first, std::int64_t end) {
    const kv::KeyRange slots{keys::calendar(account, scale, first),
                             keys::calendar(account, scale, end)};
    reader.for_each(slots, [&](const kv::KeyValue& row) {
      total += kv::decode<std::int64_t>(row.key, row.value);
      return true;
    });
  };

  const std::int64_t next_minute = to_unix_ms(now) / kMillisecondsPerMinute + 1;
  add_slots(kByMillisecond, to_unix_ms(now) + 1, next_minute * kMillisecondsPerMinute);
  add_slots(kByMinute, next_minute, std::numeric_limits<std::int64_t>::max());
  return total;
}

}  // namespace levee::queue
