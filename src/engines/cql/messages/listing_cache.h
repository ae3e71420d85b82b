#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include <absl/container/flat_hash_set.h>

#include "engines/cql/schema/buckets.h"

namespace levee::cql {

// What needs to be written only once about a channel.
enum class ChannelFact { kIsInAccountIndex, kExists, kHasSummaries };

// One of a channel's buckets in `channels`, or a fact about it.
using Listing = std::variant<Bucket, ChannelFact>;

// A cache of the listings that this process has written, so that a send need not list its bucket
// again. An eviction only costs one more write. Thread-safe.
class ListingCache {
 public:
  bool contains(std::string_view channel, Listing listing) const {
    const std::scoped_lock lock(mutex_);
    return listed_.contains(Key(channel, listing));
  }

  void add(std::string_view channel, Listing listing) {
    const std::scoped_lock lock(mutex_);
    if (listed_.size() == kCapacity) {
      listed_.clear();
    }
    listed_.emplace(channel, listing);
  }

 private:
  using Key = std::pair<std::string, Listing>;
  static constexpr std::size_t kCapacity = 200'000;

  mutable std::mutex mutex_;
  absl::flat_hash_set<Key> listed_;
};

}  // namespace levee::cql
