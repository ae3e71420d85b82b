#include "messages/feed/feed.h"

#include <algorithm>
#include <map>

#include "messages/chat/summaries.h"

namespace levee::messages {
namespace {

// Changed messages are fetched a few at a time, so that a feed of huge ones stops in good time.
constexpr std::size_t kFetchedTogether = 32;

// A cursor stays behind the records of imports that it isn't shown, so that it still gets the
// messages above it that are imported later. It passes them once a read would take this many more.
constexpr std::size_t kMaxImportsReadPast = 1000;

Change::Type type_of(ChangeRecord::Kind kind) {
  switch (kind) {
    case ChangeRecord::Kind::kEdited:
      return Change::Type::kEdited;
    case ChangeRecord::Kind::kDeleted:
      return Change::Type::kDeleted;
    case ChangeRecord::Kind::kPurged:
      return Change::Type::kPurged;
    case ChangeRecord::Kind::kUpdated:
      return Change::Type::kUpdated;
    case ChangeRecord::Kind::kImported:
      break;
  }
  std::unreachable();
}

// Sends and change records in order, complete up to `through`. Edits and updates still lack their
// messages.
struct Timeline {
  std::vector<Change> changes;
  std::vector<ChangeRecord> imports;
  Version through{};

  // The version of the last record, which may have been left out.
  Version last_record = kBeforeAll;
};

// Keeps only each message's last update, or none at all.
void drop_updates(std::vector<Change>& changes, bool keeps_last) {
  std::map<MessageId, Version> last_updates;
  for (const Change& change : changes) {
    if (keeps_last && change.type == Change::Type::kUpdated) {
      last_updates[change.id] = change.version;
    }
  }

  std::erase_if(changes, [&](const Change& change) {
    return change.type == Change::Type::kUpdated &&
           (!keeps_last || change.version != last_updates[change.id]);
  });
}

// The records after a cursor, complete up to `through`.
struct RecordPage {
  std::vector<ChangeRecord> records;
  Version through = kAfterAll;
};

Task<Result<RecordPage>> read_record_page(LiveStore& store, std::string_view channel,
                                          const FeedWindow& window) {
  std::size_t limit = window.limit;
  auto records = LEVEE_CO_TRY(co_await store.read_changes(channel, window.after, limit));
  if (records.size() == limit && !window.with_imports &&
      std::ranges::any_of(records, &ChangeRecord::is_import)) {
    limit += kMaxImportsReadPast;
    records = LEVEE_CO_TRY(co_await store.read_changes(channel, window.after, limit));
  }

  const Version through = records.size() == limit ? records.back().version : kAfterAll;
  co_return RecordPage{std::move(records), through};
}

Task<Result<Timeline>> read_timeline(LiveStore& store, std::string_view channel,
                                     FeedWindow window) {
  const RowQuery query{
      .oldest = successor(window.after),
      .newest = window.horizon,
      .order = Order::kOldestFirst,
      .limit = window.limit,
      .max_bytes = window.max_bytes,
  };
  RowSlice sent = LEVEE_CO_TRY(co_await read_summarised(store, channel, query));
  const RecordPage page = LEVEE_CO_TRY(co_await read_record_page(store, channel, window));

  Timeline timeline{.through = std::min(sent.stopped_at.value_or(window.horizon), page.through)};
  std::vector<Change>& changes = timeline.changes;
  for (Row& row : sent.rows) {
    const MessageId id = row.message.id;
    changes.push_back(
        {.type = Change::Type::kSent, .version = id, .message = std::move(row.message)});
  }
  for (const ChangeRecord& record : page.records) {
    if (!record.is_import()) {
      changes.push_back({.type = type_of(record.kind), .version = record.version, .id = record.id});
    } else if (window.with_imports && record.version <= timeline.through) {
      timeline.imports.push_back(record);
      timeline.last_record = record.version;
    }
  }

  std::erase_if(changes, [&](const Change& change) { return change.version > timeline.through; });
  std::ranges::sort(changes, {}, &Change::version);
  if (!changes.empty()) {
    timeline.last_record = std::max(timeline.last_record, changes.back().version);
  }
  drop_updates(changes, window.with_updates);
  co_return timeline;
}

// The current state of the messages that some change records name.
struct CurrentState {
  std::map<MessageId, Message> messages;  // Without those that are deleted or purged.
  MessageId purged_before = kAfterAll;
};

// A shared store writes a change record before the change itself, which a crash may then prevent.
// So on a shared store, deletes and purges are checked against the current state too.
Task<Result<CurrentState>> read_current_state(LiveStore& store, std::string_view channel,
                                              std::span<const Change> changes) {
  const bool is_shared = store.is_shared();
  std::vector<MessageId> ids;
  for (const Change& change : changes) {
    if (change.type == Change::Type::kEdited || change.type == Change::Type::kUpdated ||
        (change.type == Change::Type::kDeleted && is_shared)) {
      ids.push_back(change.id);
    }
  }

  CurrentState current;
  if (!ids.empty()) {
    auto rows = LEVEE_CO_TRY(co_await store.find(channel, ids));
    std::vector<Message*> found;
    for (std::optional<Row>& row : rows) {
      if (row && !row->deleted) {
        const MessageId id = row->message.id;
        found.push_back(&(current.messages[id] = std::move(row->message)));
      }
    }
    LEVEE_CO_TRY(co_await add_summaries(store, channel, std::move(found)));
  }
  if (is_shared && std::ranges::count(changes, Change::Type::kPurged, &Change::type) > 0) {
    current.purged_before = LEVEE_CO_TRY(co_await store.purged_before(channel));
  }
  co_return current;
}

// Fills in the message of an edit or an update. Returns false for a change that the current state
// doesn't confirm.
bool reconcile(Change& change, const CurrentState& current) {
  switch (change.type) {
    case Change::Type::kSent:
      return true;
    case Change::Type::kDeleted:
      return !current.messages.contains(change.id);
    case Change::Type::kPurged:
      return change.id <= current.purged_before;
    case Change::Type::kEdited:
    case Change::Type::kUpdated:
      break;
  }

  const auto found = current.messages.find(change.id);
  if (found == current.messages.end()) {
    return false;  // Its deletion follows, or only its replies have been sent.
  }
  change.message = found->second;
  if (change.type == Change::Type::kEdited && change.message.version == change.message.id) {
    change.type = Change::Type::kSent;
  }
  return true;
}

}  // namespace

Task<Result<Feed>> read_feed(LiveStore& store, std::string_view channel, FeedWindow window) {
  Feed feed{.cursor = window.after};
  if (window.after >= window.horizon) {
    feed.caught_up = true;
    co_return feed;
  }

  Timeline timeline = LEVEE_CO_TRY(co_await read_timeline(store, channel, window));
  feed.imports = std::move(timeline.imports);
  std::size_t bytes = 0;

  for (std::span rest(timeline.changes); !rest.empty();) {
    const std::span part = rest.first(std::min(rest.size(), kFetchedTogether));
    rest = rest.subspan(part.size());
    const CurrentState current = LEVEE_CO_TRY(co_await read_current_state(store, channel, part));

    for (Change& change : part) {
      if (feed.changes.size() == window.limit || bytes >= window.max_bytes) {
        co_return feed;
      }

      feed.cursor = change.version;
      if (reconcile(change, current)) {
        bytes += change.message.size_bytes();
        feed.changes.push_back(std::move(change));
      }
    }
  }

  // A cursor that is caught up stays on the last change, where its channel's other readers are too.
  feed.caught_up = timeline.through == window.horizon;
  feed.cursor = feed.caught_up ? std::max(feed.cursor, timeline.last_record) : timeline.through;
  co_return feed;
}

}  // namespace levee::messages
