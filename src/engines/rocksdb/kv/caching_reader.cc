#include "engines/rocksdb/kv/caching_reader.h"

namespace levee::rocks {
namespace {

// The overhead of an entry: its slot in a hash table that may be half empty.
constexpr std::size_t kBytesPerEntry = 160;

std::size_t entry_bytes(const std::string& key, const kv::Value& value) {
  return kBytesPerEntry + key.size() + (value ? value->size() : 0);
}

}  // namespace

kv::Value CachingReader::get(const std::string& key) {
  if (const auto cached = entries_.find(key); cached != entries_.end()) {
    return cached->second.value;
  }

  kv::Value value = stored_.get(key);
  insert(key, value);
  return value;
}

std::vector<kv::Value> CachingReader::get_many(std::span<const std::string> keys) {
  std::vector<kv::Value> values(keys.size());
  std::vector<std::string> missed_keys;
  std::vector<kv::Value*> missed_values;

  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (const auto cached = entries_.find(keys[index]); cached != entries_.end()) {
      values[index] = cached->second.value;
    } else {
      missed_keys.push_back(keys[index]);
      missed_values.push_back(&values[index]);
    }
  }

  std::vector<kv::Value> found = stored_.get_many(missed_keys);
  for (std::size_t index = 0; index < found.size(); ++index) {
    insert(missed_keys[index], found[index]);
    *missed_values[index] = std::move(found[index]);
  }
  return values;
}

std::vector<kv::KeyValue> CachingReader::scan(const kv::KeyRange& range, std::size_t limit,
                                              kv::Isolation isolation) {
  if (limit != 1) {
    return stored_.scan(range, limit, isolation);
  }

  std::vector<kv::KeyValue> rows;
  if (std::optional<kv::KeyValue> row = ranges_.first_row(range)) {
    insert(row->key, row->value);
    rows.push_back(std::move(*row));
  }
  clear_if_over_limit();
  return rows;
}

void CachingReader::apply(const kv::Transaction::Writes& writes) {
  ranges_.apply(writes);

  for (const auto& [key, value] : writes) {
    const auto cached = entries_.find(key);
    if (cached == entries_.end()) {
      continue;
    }

    bytes_ -= entry_bytes(key, cached->second.value);
    if (value || cached->second.caches_absence) {
      bytes_ += entry_bytes(key, value);
      cached->second.value = value;
    } else {
      entries_.erase(cached);
    }
  }
  clear_if_over_limit();
}

void CachingReader::insert(const std::string& key, const kv::Value& value) {
  if (const auto [entry, is_new] = entries_.try_emplace(key, Entry{value, !value}); is_new) {
    bytes_ += entry_bytes(entry->first, value);
    clear_if_over_limit();
  }
}

// Clearing the whole cache costs one more read for each record in use, and needs no LRU order.
void CachingReader::clear_if_over_limit() {
  if (bytes_ + ranges_.bytes() > max_bytes_) {
    clear();
  }
}

void CachingReader::clear() {
  entries_.clear();
  ranges_.clear();
  bytes_ = 0;
}

}  // namespace levee::rocks
