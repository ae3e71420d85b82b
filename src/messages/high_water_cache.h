#pragma once

#include <string>

#include <absl/container/flat_hash_map.h>

#include "base/clock.h"
#include "messages/store.h"

namespace levee::messages {

// Caches the high-water marks of one loop's channels, so that a busy channel's writes don't each
// ask a shared store for theirs.
//
// A node's own Sequence keeps its writes in order, so a cached value is outdated only after another
// node has owned the channel. For the channel to come back, that node must both start and stop,
// which takes longer than kLifetime.
class HighWaterCache {
 public:
  static constexpr Duration kLifetime = std::chrono::milliseconds(200);

  HighWaterCache(LiveStore& store, const Clock& clock) : store_(store), clock_(clock) {}

  // What the channel's next version must be drawn above. Call it in the channel's turn.
  Task<Result<Version>> floor_of(const std::string& channel);

  // Call it when the channel has been given IDs that this node didn't draw.
  void forget(const std::string& channel) { cached_.erase(channel); }

 private:
  Task<Result<Version>> cached_floor_of(const std::string& channel);

  LiveStore& store_;
  const Clock& clock_;
  absl::flat_hash_map<std::string, Version> cached_;
  Time cleared_at_;
};

}  // namespace levee::messages
