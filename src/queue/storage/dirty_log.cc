#include "queue/storage/dirty_log.h"

#include "kv/codec.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// So little that a page fits a value, and what it lists fits a transaction.
constexpr std::size_t kKeysPerJournalPage = 32;
constexpr std::int64_t kBytesPerJournalPage = 64 << 10;

}  // namespace

void write_journal(kv::Transaction& transaction, const std::string& account) {
  const std::string prefix = keys::belongings(account);
  const kv::Transaction::Writes& writes = transaction.writes();

  std::vector<JournalPage> pages;
  for (auto write = writes.lower_bound(prefix);
       write != writes.end() && write->first.starts_with(prefix); ++write) {
    if (pages.empty() || pages.back().keys.size() == kKeysPerJournalPage ||
        pages.back().bytes >= kBytesPerJournalPage) {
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
  for (const JournalPage& page : pages) {
    transaction.put(keys::journal_page(account, record.journal.end++), kv::encode(page));
    record.journal.room_bytes -= page.bytes;
  }
  kv::store(transaction, keys::account(account), record);
}

void trim_journal(kv::Transaction& transaction, const std::string& account, JournalExtent& extent,
                  std::int64_t end) {
  for (; extent.first < end; ++extent.first) {
    const std::string key = keys::journal_page(account, extent.first);
    extent.room_bytes += kv::load<JournalPage>(transaction, key).bytes;
    transaction.erase(key);
  }
}

}  // namespace levee::queue
