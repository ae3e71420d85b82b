#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "engines/cql/schema/buckets.h"

namespace levee::cql {

// A cache of the buckets that this process has listed in `channels`, so that a send need not list
// its bucket again. An eviction only costs one more write. Thread-safe.
class ListedBuckets {
 public:
  bool contains(std::string_view channel, Bucket bucket) const {
    const std::scoped_lock lock(mutex_);
    return listed_.contains(Key(channel, bucket));
  }

  void add(std::string_view channel, Bucket bucket) {
    const std::scoped_lock lock(mutex_);
    if (listed_.size() == kCapacity) {
      listed_.clear();
    }
    listed_.emplace(channel, bucket);
  }

 private:
  using Key = std::pair<std::string, Bucket>;
  static constexpr std::size_t kCapacity = 100'000;

  mutable std::mutex mutex_;
  absl::flat_hash_set<Key> listed_;
};

}  // namespace levee::cql
