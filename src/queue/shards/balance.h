#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "queue/directory/load.h"

namespace levee::queue {

struct ShardLoad {
  ShardId shard = 0;
  double load = 0;
  std::int64_t room = 0;  // For how many more accounts.
  std::vector<AccountRate> busiest;
};

struct PlannedMove {
  std::string account;
  ShardId from = 0;
  ShardId to = 0;
  double load = 0;
};

using MayMove = std::function<bool(const std::string& account, ShardId from)>;

// The moves that would even out a group of shards, whose loads were measured over `interval`.
//
// A shard gives accounts away only if it is well ahead of the idlest, and by more than chance would
// explain. It then goes on until it is nearly level, and this hysteresis keeps a small change from
// starting it again. Each move at least halves the gap between its two shards, so under a steady
// load none is ever undone.
std::vector<PlannedMove> plan_moves(std::vector<ShardLoad> group, Duration interval,
                                    const MayMove& may_move);

}  // namespace levee::queue
