#include "engines/rocksdb/kv/caching_reader.h"

namespace levee::rocks {
namespace {

// Its slot in a table that may be half empty.
constexpr std::size_t kBytesPerEntry = 160;

std::size_t bytes_in(const std::string& key, const kv::Value& value) {
  return kBytesPerEntry + key.size() + (value ? value->size() : 0);
}

}  // namespace

kv::Value CachingReader::get(const std::string& key) {
  if (const auto known = entries_.find(key); known != entries_.end()) {
    return known->second.value;
  }

  kv::Value value = stored_.get(key);
  remember(key, value);
  return value;
}

std::vector<kv::Value> CachingReader::get_many(std::span<const std::string> keys) {
  std::vector<kv::Value> values(keys.size());
  std::vector<std::string> unknown;
  std::vector<kv::Value*> gaps;

  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (const auto known = entries_.find(keys[index]); known != entries_.end()) {
      values[index] = known->second.value;
    } else {
      unknown.push_back(keys[index]);
      gaps.push_back(&values[index]);
    }
  }

  std::vector<kv::Value> found = stored_.get_many(unknown);
  for (std::size_t index = 0; index < found.size(); ++index) {
    remember(unknown[index], found[index]);
    *gaps[index] = std::move(found[index]);
  }
  return values;
}

std::vector<kv::KeyValue> CachingReader::scan(const kv::KeyRange& range, std::size_t limit,
                                              kv::Isolation isolation) {
  std::vector<kv::KeyValue> rows = stored_.scan(range, limit, isolation);
  if (limit == 1 && !rows.empty()) {
    remember(rows.front().key, rows.front().value);
  }
  return rows;
}

void CachingReader::note(const kv::Transaction::Writes& writes) {
  for (const auto& [key, value] : writes) {
    const auto known = entries_.find(key);
    if (known == entries_.end()) {
      continue;
    }

    bytes_ -= bytes_in(key, known->second.value);
    if (value || known->second.may_return) {
      bytes_ += bytes_in(key, value);
      known->second.value = value;
    } else {
      entries_.erase(known);
    }
  }
  stay_within_bound();
}

void CachingReader::remember(const std::string& key, const kv::Value& value) {
  if (const auto [entry, is_new] = entries_.try_emplace(key, Entry{value, !value}); is_new) {
    bytes_ += bytes_in(entry->first, value);
    stay_within_bound();
  }
}

// Starting over costs one read for each record in use, and needs no order kept up to date.
void CachingReader::stay_within_bound() {
  if (bytes_ > max_bytes_) {
    forget_all();
  }
}

void CachingReader::forget_all() {
  entries_.clear();
  bytes_ = 0;
}

}  // namespace levee::rocks
