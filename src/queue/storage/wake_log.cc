#include "queue/storage/wake_log.h"

#include "kv/codec.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::uint64_t kWakeLogs = 32;
constexpr std::int64_t kNoticesPerLog = 16;
constexpr std::size_t kMaxNoticesPerRead = 128;

}  // namespace

void post_notice(kv::Transaction& transaction, const WakeNotice& notice) {
  std::string value = kv::encode(notice);
  if (value.size() > kv::kMaxValueBytes) {
    value = kv::encode(WakeNotice{.id = notice.id, .needs_rescan = true});
  }

  const std::string log = keys::wake_log(notice.id % kWakeLogs);
  const auto count = kv::try_load<std::int64_t>(transaction, log).value_or(0);
  transaction.put(keys::notice(log, count % kNoticesPerLog), std::move(value));
  transaction.put(log, kv::encode(count + 1));
  transaction.put(keys::wake_key(), kv::encode(notice.id + count));
}

WakeLogUpdate read_wake_logs(kv::Reader& reader, const std::optional<WakeLogCounts>& seen) {
  WakeLogUpdate update{.wake_value = reader.get(keys::wake_key())};
  std::vector<std::string> unread;
  bool has_missed_some = !seen;

  for (const kv::KeyValue& log : reader.scan(kv::KeyRange::starting_with(keys::wake_logs()),
                                             kWakeLogs, kv::Isolation::kSnapshot)) {
    const auto count = kv::try_decode<std::int64_t>(log.value).value_or(0);
    update.counts[log.key] = count;

    const std::int64_t first = seen && seen->contains(log.key) ? seen->at(log.key) : 0;
    has_missed_some = has_missed_some || count < first || count - first > kNoticesPerLog;
    for (std::int64_t number = first; number < count && !has_missed_some; ++number) {
      unread.push_back(keys::notice(log.key, number % kNoticesPerLog));
    }
  }

  if (has_missed_some || unread.size() > kMaxNoticesPerRead) {
    update.notices.push_back({.needs_rescan = true});
    return update;
  }

  for (const kv::Value& value : reader.get_many(unread)) {
    update.notices.push_back(
        kv::try_decode<WakeNotice>(value.value_or("")).value_or(WakeNotice{.needs_rescan = true}));
  }
  return update;
}

}  // namespace levee::queue
