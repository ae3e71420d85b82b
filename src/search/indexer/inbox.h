#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/clock.h"
#include "search/indexer/draft.h"

namespace levee::search {

// The memory that all inboxes share. Thread-safe.
//
// An inbox may hold only as much as is left free (a dynamic threshold, as in a network switch). So
// one flood takes half, two take a third each, and a quiet account always finds room.
class InboxBudget {
 public:
  explicit InboxBudget(std::size_t bytes) : limit_(bytes) {}

  // For an inbox that already holds `held`.
  bool try_reserve(std::size_t bytes, std::size_t held);
  void release(std::size_t bytes) { used_ -= bytes; }

 private:
  const std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
};

// Says that a channel's writes after some version must be read from the store.
struct Gap {
  messages::Version after = messages::kAfterAll;

  // Whether they only didn't fit. Otherwise another node may have had the channel before them.
  bool is_overflow = true;
};

// Where the channels' loops leave an account's writes for its AccountIndexer, and where searches
// learn how far that has got. Thread-safe, and no call holds its lock for long.
class Inbox {
 public:
  static constexpr std::size_t kMaxGaps = 20'000;

  // An account counts as covered while the index lacks only writes that are younger than this.
  static constexpr Duration kMaxLag = std::chrono::seconds(1);

  struct Written {
    Draft draft;
    messages::Version through{};  // The last version in the writes.
  };

  struct Batch {
    Time since = Time::max();     // When its first write came.
    std::vector<Written> writes;  // In order. Each comes before its channel's gap, if there is one.
    absl::flat_hash_map<std::string, Gap> gaps;
    bool has_too_many_gaps = false;  // Any channel may then have one.
    std::size_t bytes = 0;
  };

  // `wake` is called, on any loop, when the inbox is no longer empty.
  Inbox(InboxBudget& budget, const Clock& clock, std::function<void()> wake)
      : budget_(budget), clock_(clock), wake_(std::move(wake)) {}

  // See messages::WriteObserver.
  void add(const messages::ChannelWrites& writes);
  void add_doubt(const messages::ChannelWrites& writes) { add_gap(writes, /*is_overflow=*/false); }

  // The batch counts as missing from the index until `set_progress` says otherwise.
  Batch take();

  // The index has committed all that was stored before that time, apart from what is in the inbox.
  void set_progress(IndexId index, Time complete_until);

  // See Coverage::cover.
  std::optional<IndexId> coverage() const;

 private:
  bool try_buffer(const messages::ChannelWrites& writes);
  void add_gap(const messages::ChannelWrites& writes, bool is_overflow);
  void begin_batch();

  InboxBudget& budget_;
  const Clock& clock_;
  const std::function<void()> wake_;

  mutable std::mutex mutex_;
  Batch batch_;
  IndexId index_{};
  Time complete_until_ = Time::min();
};

}  // namespace levee::search
