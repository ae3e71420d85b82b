#include "messages/sidebar/tail.h"

#include <algorithm>

#include "messages/chat/summaries.h"

namespace levee::messages {
namespace {

constexpr std::size_t kFirstTailRows = 16;
constexpr std::size_t kFurtherTailRows = 128;

// A read stops early among deleted or huge messages, so the rows alone don't bound the work.
constexpr std::size_t kMaxTailReads = 128;

std::size_t size_of_entry(const Tail::Entry& entry) {
  std::size_t bytes = sizeof(entry) + entry.author_id.size();
  for (const std::string& user : entry.mentions) {
    bytes += sizeof(std::string) + user.size();
  }
  return bytes;
}

}  // namespace

bool Tail::can_grow() const {
  return oldest != kBeforeAll && entries.size() < kMaxTailRows && reads < kMaxTailReads;
}

std::size_t Tail::size_bytes() const {
  return sizeof(Tail) + entry_bytes + (last_message ? last_message->size_bytes() : 0);
}

Task<Result<>> grow_tail(LiveStore& store, std::string_view channel, Tail& tail) {
  const std::size_t wanted = tail.reads == 0 ? kFirstTailRows : kFurtherTailRows;
  const RowQuery query{.newest = tail.reads == 0 ? kAfterAll : predecessor(tail.oldest),
                       .limit = std::min(wanted, kMaxTailRows - tail.entries.size())};
  RowSlice slice = LEVEE_CO_TRY(co_await store.read(channel, query));

  if (!tail.last_message && !slice.rows.empty()) {
    tail.last_message = slice.rows.front().message;
    if (slice.may_have_summaries) {
      LEVEE_CO_TRY(co_await add_summaries(store, channel, {&*tail.last_message}));
    }
  }

  tail.entries.reserve(tail.entries.size() + slice.rows.size());
  for (Row& row : slice.rows) {
    Message& message = row.message;
    tail.entries.push_back({message.id, std::move(message.author_id), std::move(message.mentions)});
    tail.entry_bytes += size_of_entry(tail.entries.back());
  }
  tail.oldest = slice.stopped_at.value_or(kBeforeAll);
  ++tail.reads;
  co_return Result<>();
}

}  // namespace levee::messages
