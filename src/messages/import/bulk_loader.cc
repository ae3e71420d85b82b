#include "messages/import/bulk_loader.h"

#include <algorithm>

#include "base/loop.h"
#include "base/offload.h"

namespace levee::messages {
namespace {

MessageId id_in(const Row& row) {
  return row.message.id;
}

// `writes` are oldest first, and the rows of each are newest first.
std::vector<Row> join_newest_first(std::vector<std::vector<Row>> writes) {
  std::size_t count = 0;
  for (const std::vector<Row>& rows : writes) {
    count += rows.size();
  }

  std::vector<Row> joined = std::move(writes.back());
  joined.reserve(count);
  for (writes.pop_back(); !writes.empty(); writes.pop_back()) {
    std::ranges::move(writes.back(), std::back_inserter(joined));
  }
  return joined;
}

}  // namespace

Task<Result<>> BulkLoader::apply(std::span<const ChannelWrites> writes) {
  for (const ChannelWrites& channel : writes) {
    LEVEE_CO_TRY(state_);
    if (can_buffer(channel)) {
      if (!channel.side.empty()) {
        LEVEE_CO_TRY(co_await store_side_records(channel));
      }
      add_to_buffer(channel);
    } else {
      LEVEE_CO_TRY(co_await after_flush(store_.apply({&channel, 1})));
    }
  }

  if (buffered_bytes_ >= run_bytes_) {
    co_await make_room();
  }
  co_return state_;
}

Task<Result<RowSlice>> BulkLoader::read(std::string_view channel, RowQuery query) {
  const bool must_flush = !state_ || has_unloaded_from(channel, query.oldest);
  Task<Result<RowSlice>> reading = store_.read(channel, query);
  return must_flush ? after_flush(std::move(reading)) : std::move(reading);
}

Task<Result<Version>> BulkLoader::high_water(std::string_view channel) {
  const Version stored = LEVEE_CO_TRY(co_await store_.high_water(channel));
  co_return std::max(stored, newest_buffered_);
}

Task<Result<>> BulkLoader::flush() {
  const Semaphore::Permit turn = co_await begin_turn_.acquire();
  if (!buffer_.empty()) {
    Semaphore::Permit slot_turn = co_await acquire_next_slot();
    begin_run(std::move(slot_turn), buffer_.size());
  }

  for (Slot& slot : slots_) {
    co_await slot.turn.acquire();
  }
  co_return state_;
}

// Rows can be buffered if only an import's records come with them, and they are newest first, and
// newer than the channel's rows that are already buffered or loading.
bool BulkLoader::can_buffer(const ChannelWrites& writes) const {
  return !writes.rows.empty() && std::ranges::all_of(writes.changes, &ChangeRecord::is_import) &&
         writes.nonces.empty() && !writes.purge_before &&
         std::ranges::is_sorted(writes.rows, std::greater(), id_in) &&
         !has_unloaded_from(writes.channel, id_in(writes.rows.back()));
}

// Whether the store may still lack a row of the channel with that ID or a later one.
bool BulkLoader::has_unloaded_from(std::string_view channel, MessageId oldest) const {
  if (const auto buffered = buffer_.find(channel); buffered != buffer_.end()) {
    return id_in(buffered->second.writes.back().front()) >= oldest;
  }

  return std::ranges::any_of(slots_, [&](const Slot& slot) {
    const auto loading = std::ranges::lower_bound(slot.run, channel, {}, &ChannelWrites::channel);
    return loading != slot.run.end() && loading->channel == channel &&
           id_in(loading->rows.front()) >= oldest;
  });
}

Task<Result<>> BulkLoader::store_side_records(const ChannelWrites& writes) {
  const ChannelWrites side{.channel = writes.channel, .side = writes.side};
  co_return co_await store_.apply({&side, 1});
}

void BulkLoader::add_to_buffer(const ChannelWrites& writes) {
  BufferedRows& buffered = buffer_[writes.channel];
  buffered.writes.push_back(writes.rows);

  for (const Row& row : writes.rows) {
    buffered.bytes += row.message.size_bytes();
    buffered_bytes_ += row.message.size_bytes();
    newest_buffered_ = std::max(newest_buffered_, row.message.version);
  }
  for (const ChangeRecord& change : writes.changes) {
    buffered.changes.push_back(change);
    newest_buffered_ = std::max(newest_buffered_, change.version);
  }
}

Task<> BulkLoader::make_room() {
  const Semaphore::Permit turn = co_await begin_turn_.acquire();
  if (buffered_bytes_ >= run_bytes_) {
    Semaphore::Permit slot_turn = co_await acquire_next_slot();
    begin_run(std::move(slot_turn), channels_due());
  }
}

// How many channels of a full buffer to load. Runs that overlap slow every read down until they are
// merged. So the last channels stay: more of the very last may follow, and so may channels before
// it, since those of one batch are written at once. They also make the last run long enough.
std::size_t BulkLoader::channels_due() const {
  constexpr std::size_t kRunPerKept = 5;

  std::size_t channels = buffer_.size();
  std::size_t kept_bytes = 0;
  for (auto last = buffer_.rbegin(); kept_bytes < run_bytes_ / kRunPerKept; ++last, --channels) {
    kept_bytes += last->second.bytes;
    if (kept_bytes >= run_bytes_ / 2) {
      break;
    }
  }
  return channels;
}

// Also waits for the latest run, unless all the buffer's channels come after that run's.
Task<Semaphore::Permit> BulkLoader::acquire_next_slot() {
  Semaphore::Permit turn = co_await slots_[next_slot_].turn.acquire();

  Slot& latest = slots_[1 - next_slot_];
  if (!latest.run.empty() && buffer_.begin()->first <= latest.run.back().channel) {
    co_await latest.turn.acquire();
  }
  co_return turn;
}

// Begins to load the rows of the first `channels` channels in the buffer.
void BulkLoader::begin_run(Semaphore::Permit turn, std::size_t channels) {
  Slot& slot = slots_[std::exchange(next_slot_, 1 - next_slot_)];
  const std::size_t bytes_before = buffered_bytes_;
  for (; channels > 0; --channels) {
    auto first = buffer_.extract(buffer_.begin());
    auto& [writes, changes, bytes] = first.mapped();

    buffered_bytes_ -= bytes;
    slot.run.push_back({.channel = std::move(first.key()),
                        .rows = join_newest_first(std::move(writes)),
                        .changes = std::move(changes)});
  }
  Loop::current().spawn(load(slot, std::move(turn), bytes_before - buffered_bytes_));
}

// No load begins after one has failed, because a repeated import relies on a channel's rows having
// been stored in order.
Task<> BulkLoader::load(Slot& slot, Semaphore::Permit turn, std::size_t bytes) {
  if (state_) {
    if (Result<> loaded = co_await store_.load(slot.run); !loaded) {
      state_ = std::move(loaded);
    }
  }
  discard(bytes, std::exchange(slot.run, {}));
  turn.reset();
}

}  // namespace levee::messages
