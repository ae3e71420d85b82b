#pragma once

#include <cstddef>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "kv/kv.h"

namespace levee::rocks {

// Reads the queue's table for its only writer, and remembers what it has read. Every transaction
// opens the records of its accounts and functions again, a job that was read for its lease is soon
// read for its report, and a search for one row finds what is opened next. Not thread-safe.
class CachingReader final : public kv::Reader {
 public:
  static constexpr std::size_t kDefaultMaxBytes = 8 << 20;

  explicit CachingReader(kv::Reader& stored, std::size_t max_bytes = kDefaultMaxBytes)
      : stored_(stored), max_bytes_(max_bytes) {}

  kv::Value get(const std::string& key) override;
  std::vector<kv::Value> get_many(std::span<const std::string> keys) override;
  std::vector<kv::KeyValue> scan(const kv::KeyRange& range, std::size_t limit,
                                 kv::Isolation isolation) override;

  // One of these must follow every commit: the second if it failed, since it may have landed.
  void note(const kv::Transaction::Writes& writes);
  void forget_all();

 private:
  struct Entry {
    kv::Value value;

    // It was once asked for while absent, as a counter is between its uses. Any other key is
    // forgotten when it is erased.
    bool may_return = false;
  };

  void remember(const std::string& key, const kv::Value& value);
  void stay_within_bound();

  kv::Reader& stored_;
  const std::size_t max_bytes_;
  absl::flat_hash_map<std::string, Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace levee::rocks
