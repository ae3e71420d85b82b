#include "messages/chat/summaries.h"

#include <algorithm>

#include "messages/chat/side_reads.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

// Messages are found a few at a time, so that a list of huge ones stops in good time.
constexpr std::size_t kRowsFoundTogether = 32;

constexpr std::size_t kRepliesCountedTogether = 1000;

Summary to_summary(SummaryRecord record) {
  Summary summary{.reply_count = record.reply_count,
                  .is_pinned = record.pin == SummaryRecord::PinState::kPinned};
  if (record.reply_count > 0) {
    summary.last_reply_id = record.last_reply_id;
  }

  summary.reactions.reserve(record.emojis.size());
  for (SummaryRecord::Emoji& emoji : record.emojis) {
    summary.reactions.push_back({std::move(emoji.name), emoji.named + emoji.unnamed});
  }
  return summary;
}

// A purge writes no side record, so the stored count includes the replies that it took.
Task<Result<>> discount_purged_replies(LiveStore& store, std::string_view channel, MessageId parent,
                                       SummaryRecord& record) {
  const MessageId purged_before = LEVEE_CO_TRY(co_await store.purged_before(channel));
  if (purged_before <= record.oldest_reply_id) {
    co_return Result<>();
  }

  SideQuery query{.list = reply_list(channel, parent),
                  .from = encode_id(purged_before),
                  .limit = kRepliesCountedTogether};
  record.reply_count = 0;
  while (true) {
    const SideSlice slice = LEVEE_CO_TRY(co_await store.read_side(query));
    record.reply_count += std::ssize(slice.records);
    if (!slice.stopped_at) {
      co_return Result<>();
    }
    continue_after(query, *slice.stopped_at);
  }
}

Task<Result<>> summarise_and_cut(LiveStore& store, std::string_view channel, RowSlice& slice,
                                 std::size_t max_bytes) {
  std::vector<Message*> messages;
  messages.reserve(slice.rows.size());
  for (Row& row : slice.rows) {
    if (!row.deleted) {
      messages.push_back(&row.message);
    }
  }
  LEVEE_CO_TRY(co_await add_summaries(store, channel, std::move(messages)));

  std::size_t bytes = 0;
  for (std::size_t count = 1; count < slice.rows.size(); ++count) {
    const Message& last = slice.rows[count - 1].message;
    bytes += last.size_bytes();
    if (bytes >= max_bytes) {
      slice.stopped_at = last.id;
      slice.rows.resize(count);
    }
  }
  co_return Result<>();
}

}  // namespace

Task<Result<>> add_summaries(LiveStore& store, std::string_view channel,
                             std::vector<Message*> messages) {
  if (messages.empty()) {
    co_return Result<>();
  }

  std::vector<SideKey> keys;
  keys.reserve(messages.size());
  for (const Message* message : messages) {
    keys.push_back(summary_key(channel, message->id));
  }
  const auto records = LEVEE_CO_TRY(co_await store.find_side(keys));

  for (std::size_t index = 0; index < messages.size(); ++index) {
    if (!records[index] || !records[index]->value) {
      continue;
    }

    std::optional<SummaryRecord> record = decode_summary(*records[index]->value);
    if (!record) {
      co_return damaged_record(keys[index]);
    }
    Message& message = *messages[index];
    if (record->oldest_reply_id < message.id) {
      LEVEE_CO_TRY(co_await discount_purged_replies(store, channel, message.id, *record));
    }
    message.summary = to_summary(std::move(*record));
  }
  co_return Result<>();
}

Task<Result<RowSlice>> read_summarised(LiveStore& store, std::string_view channel, RowQuery query) {
  RowSlice slice = LEVEE_CO_TRY(co_await store.read(channel, query));
  if (slice.may_have_summaries) {
    LEVEE_CO_TRY(co_await summarise_and_cut(store, channel, slice, query.max_bytes));
  }
  co_return slice;
}

Task<Result<RowSlice>> find_summarised(LiveStore& store, std::string_view channel,
                                       std::span<const MessageId> ids, std::size_t max_bytes) {
  RowSlice slice;
  std::size_t bytes = 0;
  while (!ids.empty() && bytes < max_bytes) {
    const std::span part = ids.first(std::min(ids.size(), kRowsFoundTogether));
    ids = ids.subspan(part.size());
    slice.stopped_at = ids.empty() ? std::nullopt : std::optional(part.back());

    auto rows = LEVEE_CO_TRY(co_await store.find(channel, part));
    for (std::optional<Row>& row : rows) {
      if (row && !row->deleted) {
        bytes += row->message.size_bytes();
        slice.rows.push_back(std::move(*row));
      }
    }
  }

  LEVEE_CO_TRY(co_await summarise_and_cut(store, channel, slice, max_bytes));
  co_return slice;
}

Task<Result<std::optional<Message>>> read_last_message(LiveStore& store, std::string_view channel) {
  RowQuery query;
  while (true) {
    RowSlice slice = LEVEE_CO_TRY(co_await store.read(channel, query));
    if (!slice.rows.empty()) {
      co_return std::optional(std::move(slice.rows.front().message));
    }
    if (!slice.stopped_at) {
      co_return std::optional<Message>();
    }
    query.newest = predecessor(*slice.stopped_at);
    co_await yield();  // A store may answer from its cache without waiting.
  }
}

}  // namespace levee::messages
