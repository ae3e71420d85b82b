#include "queue/storage/dirty_log.h"

#include "kv/codec.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Small enough that a page fits a value, and the records that it lists fit a transaction.
constexpr std::size_t kKeysPerDirtyLogPage = 32;
constexpr std::int64_t kBytesPerDirtyLogPage = 64 << 10;

}  // namespace

void append_to_dirty_log(kv::Transaction& transaction, const std::string& account) {
  const std::string prefix = keys::account_data(account);
  const kv::Transaction::Writes& writes = transaction.writes();

  std::vector<DirtyLogPage> pages;
  for (auto write = writes.lower_bound(prefix);
       write != writes.end() && write->first.starts_with(prefix); ++write) {
    if (pages.empty() || pages.back().keys.size() == kKeysPerDirtyLogPage ||
        pages.back().bytes >= kBytesPerDirtyLogPage) {
      pages.emplace_back();
    }

    const auto& [key, value] = *write;
    pages.back().keys.push_back(key);
    pages.back().bytes += key.size() + (value ? value->size() : 0);
  }
  if (pages.empty()) {
    return;
  }

  auto record = kv::load<AccountRecord>(transaction, keys::account(account));
  for (const DirtyLogPage& page : pages) {
    transaction.put(keys::dirty_log_page(account, record.dirty_log.end++), kv::encode(page));
    record.dirty_log.room_bytes -= page.bytes;
  }
  kv::store(transaction, keys::account(account), record);
}

void trim_dirty_log(kv::Transaction& transaction, const std::string& account,
                    DirtyLogExtent& extent, std::int64_t end) {
  for (; extent.first < end; ++extent.first) {
    const std::string key = keys::dirty_log_page(account, extent.first);
    extent.room_bytes += kv::load<DirtyLogPage>(transaction, key).bytes;
    transaction.erase(key);
  }
}

}  // namespace levee::queue
