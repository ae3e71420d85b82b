#include "messages/testing/memory_store.h"

#include <algorithm>

namespace levee::messages {

std::map<Version, std::string> MemoryStore::history(const std::string& channel) {
  const std::scoped_lock lock(mutex_);
  std::map<Version, std::string> contents;
  for (const auto& [id, row] : channels_[channel].rows) {
    if (!row.deleted) {
      contents[id] = row.message.content;
    }
  }
  return contents;
}

void MemoryStore::put(const ChannelWrites& writes) {
  const std::scoped_lock lock(mutex_);
  ChannelData& data = channels_[writes.channel];
  for (const Row& row : writes.rows) {
    data.rows[row.message.id] = row;
    data.high_water = std::max(data.high_water, row.message.version);
  }
  for (const ChangeRecord& change : writes.changes) {
    data.changes[change.version] = change;
    data.high_water = std::max(data.high_water, change.version);
  }
  for (const SideRecord& record : writes.side) {
    side_[record.key] = record;
    high_water_ = std::max(high_water_, record.version);
  }
  high_water_ = std::max(high_water_, data.high_water);

  data.purged_before = std::max(data.purged_before, writes.purge_before.value_or(kBeforeAll));
  data.rows.erase(data.rows.begin(), data.rows.lower_bound(data.purged_before));
}

Task<> MemoryStore::pause() {
  if (const Duration time = delay(); time > Duration(0)) {
    co_await clock_.sleep(time);
  }
}

Task<Result<>> MemoryStore::apply(std::span<const ChannelWrites> writes) {
  co_await pause();
  for (const ChannelWrites& each : writes) {
    put(each);
  }
  co_return Result<>();
}

Task<Result<Version>> MemoryStore::high_water(std::string_view channel) {
  const std::scoped_lock lock(mutex_);
  co_return is_shared_ ? channels_[std::string(channel)].high_water : high_water_;
}

Task<Result<std::vector<std::optional<Row>>>> MemoryStore::find(std::string_view channel,
                                                                std::span<const Version> ids) {
  const std::scoped_lock lock(mutex_);
  const auto& rows = channels_[std::string(channel)].rows;
  std::vector<std::optional<Row>> found;
  for (const Version id : ids) {
    found.push_back(rows.contains(id) ? std::optional(rows.at(id)) : std::nullopt);
  }
  co_return found;
}

RowSlice MemoryStore::slice_of(std::string_view channel, const RowQuery& query) {
  const std::scoped_lock lock(mutex_);
  RowSlice slice;
  const auto& rows = channels_[std::string(channel)].rows;
  for (auto row = rows.lower_bound(query.oldest); row != rows.end() && row->first <= query.newest;
       ++row) {
    if (!row->second.deleted || query.with_markers) {
      slice.rows.push_back(row->second);
    }
  }
  if (query.order == Order::kNewestFirst) {
    std::ranges::reverse(slice.rows);
  }
  if (slice.rows.size() > query.limit) {
    slice.rows.resize(query.limit);
    slice.stopped_at = slice.rows.back().message.id;
  }
  return slice;
}

Task<Result<RowSlice>> MemoryStore::read(std::string_view channel, RowQuery query) {
  ++row_reads;
  if (query.order == Order::kOldestFirst && read_fails()) {
    co_return fail(Code::kUnavailable, "the store is down");
  }

  RowSlice slice = slice_of(channel, query);
  co_await pause();
  co_return slice;
}

Task<Result<std::vector<ChangeRecord>>> MemoryStore::read_changes(std::string_view channel,
                                                                  Version after,
                                                                  std::size_t limit) {
  const std::scoped_lock lock(mutex_);
  const auto& changes = channels_[std::string(channel)].changes;
  std::vector<ChangeRecord> found;
  for (auto next = changes.upper_bound(after); next != changes.end() && found.size() < limit;
       ++next) {
    found.push_back(next->second);
  }
  co_return found;
}

Task<Result<std::vector<std::optional<SideRecord>>>> MemoryStore::find_side(
    std::span<const SideKey> keys) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::optional<SideRecord>> found;
  for (const SideKey& key : keys) {
    found.push_back(side_.contains(key) ? std::optional(side_.at(key)) : std::nullopt);
  }
  co_return found;
}

Task<Result<SideSlice>> MemoryStore::read_side(SideQuery query) {
  if (side_read_fails()) {
    co_return fail(Code::kUnavailable, "the store is down");
  }

  const std::scoped_lock lock(mutex_);
  SideSlice slice;
  for (auto next = side_.lower_bound({query.list, query.from});
       next != side_.end() && next->first.list == query.list; ++next) {
    const bool is_in_range = query.to.empty() || next->first.key < query.to;
    if (is_in_range && (next->second.value || query.with_markers)) {
      slice.records.push_back(next->second);
    }
  }
  co_return slice;
}

Task<Result<MessageId>> MemoryStore::purged_before(std::string_view channel) {
  const std::scoped_lock lock(mutex_);
  co_return channels_[std::string(channel)].purged_before;
}

Task<Result<std::vector<std::string>>> MemoryStore::account_channels(std::string_view account,
                                                                     std::string_view after,
                                                                     std::size_t limit) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, data] : channels_) {
    if (name > after && account_of(name) == account && !data.rows.empty() && names.size() < limit) {
      names.push_back(name);
    }
  }
  co_return names;
}

}  // namespace levee::messages
