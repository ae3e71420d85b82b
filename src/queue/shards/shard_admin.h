#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "queue/directory/directory.h"
#include "queue/shards/balance.h"

namespace levee::queue {

class RoundState;
class Mover;
class Rebalancer;
class Tiers;

struct ShardEdit {
  std::optional<std::string> pool;
  std::optional<bool> is_draining;
};

// What an operator can do with shards. Any loop may call it.
class ShardAdmin {
 public:
  ShardAdmin(Tiers& tiers, Mover& mover, Rebalancer& rebalancer)
      : tiers_(tiers), mover_(mover), rebalancer_(rebalancer) {}

  Task<Result<std::vector<Shard>>> list();
  Task<Result<std::vector<Move>>> moves();
  Task<Result<Shard>> create(ShardGroup group);
  Task<Result<Shard>> update(ShardId id, ShardEdit edit);

  // These return once the move has begun. For an account that is new, they wait a moment longer for
  // its end. Nothing changes if the account is already there, or on its way there.
  Task<Result<>> move(std::string account, ShardId to);
  Task<Result<>> move_to_tier(std::string account, std::string tier);

  Task<Result<std::vector<PlannedMove>>> rebalance(bool is_dry_run);

 private:
  using DirectoryStep = std::function<Result<>(RoundState&)>;

  Task<Result<std::vector<Shard>>> read_list();
  void add_server(Shard& shard);

  Task<Result<Shard>> change_shard(std::function<Result<Shard>(RoundState&)> step);
  Task<Result<>> begin_move(const std::string& account, DirectoryStep step);

  Tiers& tiers_;
  Mover& mover_;
  Rebalancer& rebalancer_;
};

}  // namespace levee::queue
