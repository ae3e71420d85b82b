#include "messages/feed.h"

#include <algorithm>
#include <map>

#include "messages/page.h"

namespace levee::messages {
namespace {

// Edited messages are fetched a few at a time, so that a feed of huge ones stops in good time.
constexpr std::size_t kFetchedTogether = 32;

using Entry = std::pair<Version, Change>;

Change::Type type_of(ChangeRecord::Kind kind) {
  switch (kind) {
    case ChangeRecord::Kind::kEdited:
      return Change::Type::kEdited;
    case ChangeRecord::Kind::kDeleted:
      return Change::Type::kDeleted;
    case ChangeRecord::Kind::kPurged:
      return Change::Type::kPurged;
  }
  std::unreachable();
}

// Sends and records in order, complete up to `through`. Edits still lack their messages.
struct Timeline {
  std::vector<Entry> entries;
  Version through{};
};

Task<Result<Timeline>> read_timeline(LiveStore& store, std::string_view channel,
                                     FeedWindow window) {
  const RowQuery query{
      .oldest = successor(window.after),
      .newest = window.horizon,
      .order = Order::kOldestFirst,
      .limit = window.limit,
      .max_bytes = kMaxReplyBytes,
  };
  RowSlice sent = LEVEE_CO_TRY(co_await store.read(channel, query));
  const std::vector<ChangeRecord> records =
      LEVEE_CO_TRY(co_await store.read_changes(channel, window.after, window.limit));

  Timeline timeline{.through = sent.stopped_at.value_or(window.horizon)};
  if (records.size() == window.limit) {
    timeline.through = std::min(timeline.through, records.back().version);
  }

  std::vector<Entry>& entries = timeline.entries;
  for (Row& row : sent.rows) {
    const MessageId id = row.message.id;
    entries.emplace_back(id,
                         Change{.type = Change::Type::kSent, .message = std::move(row.message)});
  }
  for (const ChangeRecord& record : records) {
    entries.emplace_back(record.version, Change{.type = type_of(record.kind), .id = record.id});
  }

  std::erase_if(entries, [&](const Entry& entry) { return entry.first > timeline.through; });
  std::ranges::sort(entries, {}, &Entry::first);
  co_return timeline;
}

// The messages that these entries edited, less those that have been deleted since.
Task<Result<std::map<MessageId, Message>>> find_edited(LiveStore& store, std::string_view channel,
                                                       std::span<const Entry> entries) {
  std::vector<MessageId> ids;
  for (const auto& [version, change] : entries) {
    if (change.type == Change::Type::kEdited) {
      ids.push_back(change.id);
    }
  }

  std::map<MessageId, Message> edited;
  if (!ids.empty()) {
    auto rows = LEVEE_CO_TRY(co_await store.find(channel, ids));
    for (std::optional<Row>& row : rows) {
      if (row && !row->deleted) {
        edited.emplace(row->message.id, row->message);
      }
    }
  }
  co_return edited;
}

}  // namespace

Task<Result<Feed>> read_feed(LiveStore& store, std::string_view channel, FeedWindow window) {
  Feed feed{.cursor = window.after};
  if (window.after >= window.horizon) {
    feed.caught_up = true;
    co_return feed;
  }

  Timeline timeline = LEVEE_CO_TRY(co_await read_timeline(store, channel, window));
  std::size_t bytes = 0;

  for (std::span rest(timeline.entries); !rest.empty();) {
    const std::span part = rest.first(std::min(rest.size(), kFetchedTogether));
    rest = rest.subspan(part.size());
    const auto edited = LEVEE_CO_TRY(co_await find_edited(store, channel, part));

    for (auto& [version, change] : part) {
      if (feed.changes.size() == window.limit || bytes >= kMaxReplyBytes) {
        co_return feed;
      }

      feed.cursor = version;
      if (change.type == Change::Type::kEdited) {
        if (!edited.contains(change.id)) {
          continue;  // Its deletion follows.
        }
        change.message = edited.at(change.id);
      }
      bytes += change.message.size_bytes();
      feed.changes.push_back(std::move(change));
    }
  }

  // A cursor that is caught up stays on the last change, where its channel's other readers are too.
  feed.caught_up = timeline.through == window.horizon;
  if (!feed.caught_up) {
    feed.cursor = timeline.through;
  }
  co_return feed;
}

}  // namespace levee::messages
