#include "live/testing/memory_store.h"

#include <algorithm>

namespace levee::live {

std::map<messages::Version, std::string> MemoryStore::history(const std::string& channel) {
  std::map<Version, std::string> contents;
  for (const auto& [id, row] : channels_[channel].rows) {
    if (!row.deleted) {
      contents[id] = row.message.content;
    }
  }
  return contents;
}

void MemoryStore::put(const messages::ChannelWrites& writes) {
  ChannelData& data = channels_[writes.channel];
  for (const messages::Row& row : writes.rows) {
    data.rows[row.message.id] = row;
    data.high_water = std::max(data.high_water, row.message.version);
  }
  for (const messages::ChangeRecord& change : writes.changes) {
    data.changes[change.version] = change;
    data.high_water = std::max(data.high_water, change.version);
  }
  for (const messages::SideRecord& record : writes.side) {
    side_[record.key] = record;
    high_water_ = std::max(high_water_, record.version);
  }
  high_water_ = std::max(high_water_, data.high_water);
}

Task<> MemoryStore::pause() {
  if (const Duration time = delay(); time > Duration(0)) {
    co_await clock_.sleep(time);
  }
}

Task<Result<>> MemoryStore::apply(std::span<const messages::ChannelWrites> writes) {
  co_await pause();
  for (const messages::ChannelWrites& each : writes) {
    put(each);
  }
  co_return Result<>();
}

Task<Result<messages::Version>> MemoryStore::high_water(std::string_view channel) {
  co_return is_shared_ ? channels_[std::string(channel)].high_water : high_water_;
}

Task<Result<std::vector<std::optional<messages::Row>>>> MemoryStore::find(
    std::string_view channel, std::span<const Version> ids) {
  const auto& rows = channels_[std::string(channel)].rows;
  std::vector<std::optional<messages::Row>> found;
  for (const Version id : ids) {
    found.push_back(rows.contains(id) ? std::optional(rows.at(id)) : std::nullopt);
  }
  co_return found;
}

Task<Result<messages::RowSlice>> MemoryStore::read(std::string_view channel,
                                                   messages::RowQuery query) {
  ++row_reads;
  if (query.order == messages::Order::kOldestFirst && read_fails()) {
    co_return fail(Code::kUnavailable, "the store is down");
  }

  messages::RowSlice slice;
  const auto& rows = channels_[std::string(channel)].rows;
  for (auto row = rows.lower_bound(query.oldest); row != rows.end() && row->first <= query.newest;
       ++row) {
    if (!row->second.deleted) {
      slice.rows.push_back(row->second);
    }
  }
  if (query.order == messages::Order::kNewestFirst) {
    std::ranges::reverse(slice.rows);
  }
  if (slice.rows.size() > query.limit) {
    slice.rows.resize(query.limit);
    slice.stopped_at = slice.rows.back().message.id;
  }

  co_await pause();
  co_return slice;
}

Task<Result<std::vector<messages::ChangeRecord>>> MemoryStore::read_changes(
    std::string_view channel, Version after, std::size_t limit) {
  const auto& changes = channels_[std::string(channel)].changes;
  std::vector<messages::ChangeRecord> found;
  for (auto next = changes.upper_bound(after); next != changes.end() && found.size() < limit;
       ++next) {
    found.push_back(next->second);
  }
  co_return found;
}

Task<Result<std::vector<std::optional<messages::SideRecord>>>> MemoryStore::find_side(
    std::span<const messages::SideKey> keys) {
  std::vector<std::optional<messages::SideRecord>> found;
  for (const messages::SideKey& key : keys) {
    found.push_back(side_.contains(key) ? std::optional(side_.at(key)) : std::nullopt);
  }
  co_return found;
}

Task<Result<messages::SideSlice>> MemoryStore::read_side(messages::SideQuery query) {
  if (side_read_fails()) {
    co_return fail(Code::kUnavailable, "the store is down");
  }

  messages::SideSlice slice;
  for (auto next = side_.lower_bound({query.list, query.from});
       next != side_.end() && next->first.list == query.list; ++next) {
    const bool is_in_range = query.to.empty() || next->first.key < query.to;
    if (is_in_range && (next->second.value || query.with_markers)) {
      slice.records.push_back(next->second);
    }
  }
  co_return slice;
}

}  // namespace levee::live
