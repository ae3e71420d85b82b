#include "queue/servers/assign_shards.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace levee::queue {
namespace {

// In jobs a second. It is enough to hide the noise of a trickle.
constexpr double kIdleShardCost = 10;

// Two servers may differ by this share of the mean load.
constexpr double kToleratedGap = 0.2;

// A shard that is a larger share of the gap would only move the problem to the other server.
constexpr double kMaxShareOfGap = 0.75;

struct LoadedServer {
  std::vector<ShardId>* shards = nullptr;
  double cost = 0;
};

double cost_of_shard(const ShardLoads& loads, ShardId shard) {
  return kIdleShardCost + loads.at(shard);
}

std::vector<LoadedServer> loaded_servers(std::vector<ServerEntry>& servers,
                                         const ShardLoads& loads) {
  std::vector<LoadedServer> loaded;
  for (ServerEntry& server : servers) {
    if (server.is_standalone) {
      continue;
    }

    loaded.push_back({&server.shards});
    for (const ShardId shard : server.shards) {
      loaded.back().cost += cost_of_shard(loads, shard);
    }
  }
  return loaded;
}

void give_shard(LoadedServer& server, ShardId shard, const ShardLoads& loads) {
  server.shards->insert(std::ranges::upper_bound(*server.shards, shard), shard);
  server.cost += cost_of_shard(loads, shard);
}

// The shard whose move would leave the least of the gap.
std::optional<ShardId> shard_for_gap(const LoadedServer& donor, double gap,
                                     const ShardLoads& loads) {
  std::optional<ShardId> best;
  double least_left = gap;

  for (const ShardId shard : *donor.shards) {
    const double cost = cost_of_shard(loads, shard);
    const double left = std::abs(gap - 2 * cost);
    if (cost <= kMaxShareOfGap * gap && left < least_left) {
      best = shard;
      least_left = left;
    }
  }
  return best;
}

bool move_one_shard(std::vector<LoadedServer>& servers, double tolerated, const ShardLoads& loads) {
  std::ranges::sort(servers, std::greater(), &LoadedServer::cost);
  LoadedServer& lightest = servers.back();

  for (LoadedServer& donor : servers) {
    const double gap = donor.cost - lightest.cost;
    if (gap <= tolerated) {
      break;
    }

    if (const std::optional<ShardId> shard = shard_for_gap(donor, gap, loads)) {
      std::erase(*donor.shards, *shard);
      donor.cost -= cost_of_shard(loads, *shard);
      give_shard(lightest, *shard, loads);
      return true;
    }
  }
  return false;
}

}  // namespace

void place_shards(std::vector<ServerEntry>& servers, const ShardLoads& loads) {
  ShardLoads unplaced = loads;
  for (ServerEntry& server : servers) {
    std::erase_if(server.shards, [&](ShardId shard) { return unplaced.erase(shard) == 0; });
  }

  std::vector<LoadedServer> loaded = loaded_servers(servers, loads);
  if (loaded.empty()) {
    return;
  }

  std::vector<std::pair<ShardId, double>> heaviest_first(unplaced.begin(), unplaced.end());
  std::ranges::sort(heaviest_first, std::greater(), &std::pair<ShardId, double>::second);
  for (const auto& [shard, load] : heaviest_first) {
    give_shard(*std::ranges::min_element(loaded, {}, &LoadedServer::cost), shard, loads);
  }
}

void even_out_servers(std::vector<ServerEntry>& servers, const ShardLoads& loads) {
  std::vector<LoadedServer> loaded = loaded_servers(servers, loads);
  if (loaded.empty()) {
    return;
  }

  double mean = 0;
  for (const LoadedServer& server : loaded) {
    mean += server.cost / loaded.size();
  }

  std::size_t moves = 0;
  while (moves < loads.size() && move_one_shard(loaded, kToleratedGap * mean, loads)) {
    ++moves;
  }
}

}  // namespace levee::queue
