#pragma once

#include <string>

#include <absl/container/flat_hash_map.h>

#include "queue/directory/assignment.h"

namespace levee::queue {

// The shard that each account was last seen in. A stale entry sends a request to a server that
// doesn't schedule the account, which carries it out all the same.
class ShardCache {
 public:
  // kUnlistedShard if it isn't known.
  ShardId find(const std::string& account) const {
    const auto cached = shards_.find(account);
    return cached == shards_.end() ? kUnlistedShard : cached->second;
  }

  // Ignores kUnlistedShard.
  void note(const std::string& account, ShardId shard) {
    if (shard == kUnlistedShard) {
      return;
    }
    if (shards_.size() >= kMaxAccounts && !shards_.contains(account)) {
      shards_.clear();
    }
    shards_[account] = shard;
  }

 private:
  static constexpr std::size_t kMaxAccounts = 1'000'000;

  absl::flat_hash_map<std::string, ShardId> shards_;
};

}  // namespace levee::queue
