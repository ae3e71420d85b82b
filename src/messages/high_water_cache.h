#pragma once

#include <string>

#include <absl/container/flat_hash_map.h>

#include "base/clock.h"
#include "messages/store.h"

namespace levee::messages {

// Spares a busy channel's writes from asking a shared store for its high water every time. For one
// loop's channels.
//
// A node's own Sequence keeps its writes in order, so the store has news only after another node
// has owned the channel. For it to come back that node must both start and stop, which takes longer
// than kMemory.
class HighWaters {
 public:
  static constexpr Duration kMemory = std::chrono::milliseconds(200);

  HighWaters(LiveStore& store, const Clock& clock) : store_(store), clock_(clock) {}

  // What the channel's next version must be drawn above. Call it in the channel's turn.
  Task<Result<Version>> floor_of(const std::string& channel);

  // For when the channel has got IDs that this node didn't draw.
  void forget(const std::string& channel) { remembered_.erase(channel); }

 private:
  LiveStore& store_;
  const Clock& clock_;
  absl::flat_hash_map<std::string, Version> remembered_;
  Time cleared_at_;
};

}  // namespace levee::messages
