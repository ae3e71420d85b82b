#include "queue/storage/wake_log.h"

#include "kv/codec.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::uint64_t kBoards = 32;
constexpr std::int64_t kNoticesPerBoard = 16;
constexpr std::size_t kMaxNoticesPerRead = 128;

}  // namespace

void post_notice(kv::Transaction& transaction, const Notice& notice) {
  std::string value = kv::encode(notice);
  if (value.size() > kv::kMaxValueBytes) {
    value = kv::encode(Notice{.stamp = notice.stamp, .concerns_all = true});
  }

  const std::string board = keys::board(notice.stamp % kBoards);
  const auto count = kv::try_load<std::int64_t>(transaction, board).value_or(0);
  transaction.put(keys::notice(board, count % kNoticesPerBoard), std::move(value));
  transaction.put(board, kv::encode(count + 1));
  transaction.put(keys::bell(), kv::encode(notice.stamp + count));
}

News read_news(kv::Reader& reader, const std::optional<BoardCounts>& seen) {
  News news{.bell = reader.get(keys::bell())};
  std::vector<std::string> unread;
  bool has_missed_some = !seen;

  for (const kv::KeyValue& board : reader.scan(kv::KeyRange::starting_with(keys::boards()), kBoards,
                                               kv::Isolation::kSnapshot)) {
    const auto count = kv::try_decode<std::int64_t>(board.value).value_or(0);
    news.counts[board.key] = count;

    const std::int64_t first = seen && seen->contains(board.key) ? seen->at(board.key) : 0;
    has_missed_some = has_missed_some || count < first || count - first > kNoticesPerBoard;
    for (std::int64_t number = first; number < count && !has_missed_some; ++number) {
      unread.push_back(keys::notice(board.key, number % kNoticesPerBoard));
    }
  }

  if (has_missed_some || unread.size() > kMaxNoticesPerRead) {
    news.notices.push_back({.concerns_all = true});
    return news;
  }

  for (const kv::Value& value : reader.get_many(unread)) {
    news.notices.push_back(
        kv::try_decode<Notice>(value.value_or("")).value_or(Notice{.concerns_all = true}));
  }
  return news;
}

}  // namespace levee::queue
