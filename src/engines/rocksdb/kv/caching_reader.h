#pragma once

#include <cstddef>
#include <string>

#include <absl/container/node_hash_map.h>

#include "engines/rocksdb/kv/range_cache.h"
#include "kv/kv.h"

namespace levee::rocks {

// A read cache over the queue's table, for that table's only writer. It pays because keys are soon
// read again: every transaction reads the records of its accounts and functions, a job that was
// read for its lease is soon read for its report, and a scan for one row finds the key that is read
// next. Not thread-safe.
class CachingReader final : public kv::Reader {
 public:
  static constexpr std::size_t kDefaultMaxBytes = 16 << 20;

  explicit CachingReader(kv::Reader& stored, std::size_t max_bytes = kDefaultMaxBytes)
      : stored_(stored), max_bytes_(max_bytes), ranges_(stored) {}

  kv::Value get(const std::string& key) override;
  std::vector<kv::Value> get_many(std::span<const std::string> keys) override;
  std::vector<kv::KeyValue> scan(const kv::KeyRange& range, std::size_t limit,
                                 kv::Isolation isolation) override;

  // Call `apply` after every successful commit. Call `clear` after a failed one, because its writes
  // may have been stored.
  void apply(const kv::Transaction::Writes& writes);
  void clear();

 private:
  struct Entry {
    kv::Value value;

    // True if the key was absent when it was first read, as a counter is between its uses. Such a
    // key stays cached when it is erased. Any other key is then evicted.
    bool caches_absence = false;
  };

  void insert(const std::string& key, const kv::Value& value);
  void clear_if_over_limit();

  kv::Reader& stored_;
  const std::size_t max_bytes_;
  absl::node_hash_map<std::string, Entry> entries_;
  std::size_t bytes_ = 0;  // Of the entries.
  RangeCache ranges_;
};

}  // namespace levee::rocks
