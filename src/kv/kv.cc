#include "kv/kv.h"

#include "base/bytes.h"

namespace levee::kv {
namespace {

constexpr std::size_t kRowsPerScan = 256;

// Small enough that one scan of the largest values fits a transaction.
constexpr std::size_t kRowsPerChunkScan = 32;

std::size_t size_of(const std::string& key, const Value& value) {
  return key.size() + (value ? value->size() : 0);
}

}  // namespace

KeyRange KeyRange::starting_with(const std::string& prefix) {
  return {prefix, prefix_end(prefix)};
}

std::string key_after(const std::string& key) {
  return key + '\0';
}

void Reader::for_each(KeyRange range, const std::function<bool(const KeyValue&)>& visit) {
  while (true) {
    const std::vector<KeyValue> rows = scan(range, kRowsPerScan, Isolation::kSerializable);
    if (!std::ranges::all_of(rows, std::cref(visit)) || rows.size() < kRowsPerScan) {
      return;
    }
    range.begin = key_after(rows.back().key);
  }
}

ScanChunk Reader::scan_chunk(KeyRange range, std::size_t bytes) {
  ScanChunk chunk;
  std::size_t taken = 0;

  while (range.begin < range.end) {
    std::vector<KeyValue> rows = scan(range, kRowsPerChunkScan, Isolation::kSerializable);
    range.begin = rows.size() < kRowsPerChunkScan ? range.end : key_after(rows.back().key);

    for (KeyValue& row : rows) {
      if (taken >= bytes) {
        chunk.next = std::move(row.key);
        return chunk;
      }
      taken += row.key.size() + row.value.size();
      chunk.rows.push_back(std::move(row));
    }
  }
  return chunk;
}

Value Transaction::get(const std::string& key) {
  if (const auto written = writes_.find(key); written != writes_.end()) {
    return written->second;
  }

  auto fetched = prefetched_.extract(key);
  Value value = fetched ? std::move(fetched.mapped()) : stored_.get(key);
  bytes_read_ += size_of(key, value);
  return value;
}

std::vector<Value> Transaction::get_many(std::span<const std::string> keys) {
  std::vector<Value> values = stored_.get_many(keys);
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (const auto written = writes_.find(keys[index]); written != writes_.end()) {
      values[index] = written->second;
    }
    bytes_read_ += size_of(keys[index], values[index]);
  }
  return values;
}

void Transaction::prefetch(std::vector<std::string> keys) {
  std::vector<Value> values = stored_.get_many(keys);

  prefetched_.reserve(prefetched_.size() + keys.size());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    prefetched_.try_emplace(std::move(keys[index]), std::move(values[index]));
  }
}

std::vector<KeyValue> Transaction::scan(const KeyRange& range, std::size_t limit,
                                        Isolation isolation) {
  std::vector<KeyValue> rows;

  // Erased keys hide stored rows, so one batch of those may not be enough.
  for (std::string from = range.begin; rows.size() < limit && from < range.end;) {
    const std::size_t wanted = limit - rows.size();
    std::vector<KeyValue> batch = stored_.scan({from, range.end}, wanted, isolation);
    std::string until = batch.size() < wanted ? range.end : key_after(batch.back().key);

    auto stored = batch.begin();
    auto written = writes_.lower_bound(from);
    const auto written_end = writes_.lower_bound(until);

    while (rows.size() < limit && (stored != batch.end() || written != written_end)) {
      if (written == written_end || (stored != batch.end() && stored->key < written->first)) {
        bytes_read_ += stored->key.size() + stored->value.size();
        rows.push_back(std::move(*stored++));
        continue;
      }

      if (stored != batch.end() && stored->key == written->first) {
        ++stored;
      }
      if (written->second) {
        rows.push_back({written->first, *written->second});
      }
      ++written;
    }
    from = std::move(until);
  }
  return rows;
}

void Transaction::put(std::string key, std::string value) {
  if (value.size() > kMaxValueBytes) {
    throw Abort(fmt::format("a value holds at most {} bytes", kMaxValueBytes));
  }
  write(std::move(key), std::move(value));
}

void Transaction::erase(std::string key) {
  write(std::move(key), std::nullopt);
}

void Transaction::write(std::string key, Value value) {
  if (key.size() > kMaxKeyBytes) {
    throw Abort(fmt::format("a key holds at most {} bytes", kMaxKeyBytes));
  }

  bytes_written_ += size_of(key, value);
  if (bytes_written_ > kMaxTransactionBytes) {
    throw Abort(fmt::format("a transaction writes at most {} bytes", kMaxTransactionBytes));
  }
  writes_.insert_or_assign(std::move(key), std::move(value));
}

}  // namespace levee::kv
