#include "engines/rocksdb/kv/range_cache.h"

#include <algorithm>

namespace levee::rocks {
namespace {

// Beyond this, a window that gains a row gives up its last.
constexpr std::size_t kMaxWindowRows = 2 * RangeCache::kReadAheadRows;

// The memory that a window or a row takes beside its keys and values.
constexpr std::size_t kOverheadBytes = 128;

std::size_t row_bytes(const kv::KeyValue& row) {
  return kOverheadBytes + row.key.size() + row.value.size();
}

auto first_from(auto& rows, const std::string& key) {
  return std::ranges::lower_bound(rows, key, {}, &kv::KeyValue::key);
}

}  // namespace

std::optional<kv::KeyValue> RangeCache::first_row(const kv::KeyRange& range) {
  if (range.end <= range.begin) {
    return std::nullopt;
  }

  const auto later = windows_.upper_bound(range.begin);
  if (later == windows_.begin() || std::prev(later)->second.end < range.begin) {
    return read(range, 1);
  }

  const Window& window = std::prev(later)->second;
  if (const auto row = first_from(window.rows, range.begin); row != window.rows.end()) {
    return row->key < range.end ? std::optional(*row) : std::nullopt;
  }
  return range.end <= window.end ? std::nullopt : read(range, kReadAheadRows);
}

std::optional<kv::KeyValue> RangeCache::read(const kv::KeyRange& range, std::size_t rows) {
  Window window{.rows = stored_.scan(range, rows, kv::Isolation::kSerializable)};
  window.end = window.rows.size() < rows ? range.end : kv::key_after(window.rows.back().key);

  drop_windows(range.begin, window.end);
  const auto added = windows_.emplace(range.begin, std::move(window)).first;
  bytes_ += bytes_of(*added);

  const std::vector<kv::KeyValue>& found = added->second.rows;
  return found.empty() ? std::nullopt : std::optional(found.front());
}

// Drops those that overlap the range or end where it begins.
void RangeCache::drop_windows(const std::string& begin, const std::string& end) {
  auto window = windows_.lower_bound(begin);
  if (window != windows_.begin() && std::prev(window)->second.end >= begin) {
    --window;
  }

  while (window != windows_.end() && window->first < end) {
    bytes_ -= bytes_of(*window);
    window = windows_.erase(window);
  }
}

void RangeCache::apply(const kv::Transaction::Writes& writes) {
  // The writes are in order, so most of them need no search.
  auto later = windows_.begin();
  for (const auto& [key, value] : writes) {
    if (later != windows_.end() && later->first <= key) {
      later = windows_.upper_bound(key);
    }
    if (later != windows_.begin() && key < std::prev(later)->second.end) {
      apply_to(std::prev(later)->second, key, value);
    }
  }
}

void RangeCache::apply_to(Window& window, const std::string& key, const kv::Value& value) {
  std::vector<kv::KeyValue>& rows = window.rows;
  auto row = first_from(rows, key);
  if (row != rows.end() && row->key == key) {
    bytes_ -= row_bytes(*row);
    row = rows.erase(row);
  }
  if (value) {
    bytes_ += row_bytes(*rows.insert(row, {key, *value}));
  }

  if (rows.size() > kMaxWindowRows) {
    bytes_ -= row_bytes(rows.back());
    window.end = std::move(rows.back().key);
    rows.pop_back();
  }
}

void RangeCache::clear() {
  windows_.clear();
  bytes_ = 0;
}

// Its end can change, and is taken to be as long as its beginning.
std::size_t RangeCache::bytes_of(const Windows::value_type& window) {
  std::size_t bytes = kOverheadBytes + 2 * window.first.size();
  for (const kv::KeyValue& row : window.second.rows) {
    bytes += row_bytes(row);
  }
  return bytes;
}

}  // namespace levee::rocks
