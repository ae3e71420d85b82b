#include "messages/import/bulk_loader.h"

#include <algorithm>

#include "base/loop.h"

namespace levee::messages {
namespace {

MessageId id_in(const Row& row) {
  return row.message.id;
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
    Semaphore::Permit turn = co_await load_turn_.acquire();

    // More of the last channel may follow, and runs that overlap would have to be merged.
    if (buffered_bytes_ >= run_bytes_) {
      const bool keeps_last = buffer_.rbegin()->second.bytes < run_bytes_ / 2;
      begin_run(std::move(turn), buffer_.size() - (keeps_last ? 1 : 0));
    }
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
  Semaphore::Permit turn = co_await load_turn_.acquire();
  if (!buffer_.empty()) {
    begin_run(std::move(turn), buffer_.size());
    turn = co_await load_turn_.acquire();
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
    return id_in(buffered->second.rows.back()) >= oldest;
  }

  const auto loading = std::ranges::lower_bound(loading_, channel, {}, &ChannelWrites::channel);
  return loading != loading_.end() && loading->channel == channel &&
         id_in(loading->rows.front()) >= oldest;
}

Task<Result<>> BulkLoader::store_side_records(const ChannelWrites& writes) {
  const ChannelWrites side{.channel = writes.channel, .side = writes.side};
  co_return co_await store_.apply({&side, 1});
}

void BulkLoader::add_to_buffer(const ChannelWrites& writes) {
  BufferedRows& buffered = buffer_[writes.channel];
  buffered.rows.insert(buffered.rows.end(), writes.rows.rbegin(), writes.rows.rend());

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

// Begins to load the rows of the first `channels` channels in the buffer.
void BulkLoader::begin_run(Semaphore::Permit turn, std::size_t channels) {
  for (; channels > 0; --channels) {
    auto first = buffer_.extract(buffer_.begin());
    auto& [rows, changes, bytes] = first.mapped();

    buffered_bytes_ -= bytes;
    std::ranges::reverse(rows);
    loading_.push_back({.channel = std::move(first.key()),
                        .rows = std::move(rows),
                        .changes = std::move(changes)});
  }
  Loop::current().spawn(load(std::move(turn)));
}

// No load follows one that failed, because a repeated import relies on a channel's rows having been
// stored in order.
Task<> BulkLoader::load(Semaphore::Permit turn) {
  if (state_) {
    state_ = co_await store_.load(loading_);
  }
  loading_.clear();
  turn.reset();
}

}  // namespace levee::messages
