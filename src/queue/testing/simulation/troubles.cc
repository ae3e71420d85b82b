#include "queue/testing/simulation/troubles.h"

#include "queue/directory/assignment.h"
#include "queue/storage/keys.h"

namespace levee::queue::simulation {
namespace {

using namespace std::chrono_literals;

void pause_server(World& world, std::size_t index) {
  SimulatedCluster& cluster = world.cluster;
  const auto has_shards = [&] {
    return std::ranges::any_of(
        read_assignment(cluster.database()).servers, [&](const ServerEntry& server) {
          return server.address == cluster.address(index) && !server.shards.empty();
        });
  };

  const bool had_shards = has_shards();
  cluster.pause_heartbeats(index, true);
  world.pass(5s + world.below(2s));
  world.tally["takeovers from a running server"] += had_shards && !has_shards();
  cluster.pause_heartbeats(index, false);
}

void partition_server(World& world, std::size_t index) {
  SimulatedCluster& cluster = world.cluster;
  cluster.network().cut(cluster.address(index), cluster.address((index + 1) % cluster.size()));
  world.pass(5s + world.below(4s));
  cluster.network().heal();
}

void replace_server(World& world, std::size_t index) {
  world.cluster.restart(index, SimulatedCluster::Joins::kNo);
  world.pass(world.below(3s));
  world.cluster.restart(index);
  world.pass(4s);
  world.tally["crashes"] += 2;
}

}  // namespace

void crash_servers(World& world, SimulatedCluster::Joins joins) {
  for (int crash = 0; crash < 6; ++crash) {
    world.pass(world.below(2s));
    world.cluster.restart(world.below(world.cluster.size()), joins);
    ++world.tally["crashes"];
  }
}

void disturb_servers(World& world) {
  std::array troubles{&pause_server, &pause_server, &partition_server, &replace_server};
  std::ranges::shuffle(troubles, world.random);

  for (const auto trouble : troubles) {
    world.pass(1s + world.below(1s));
    trouble(world, world.below(world.cluster.size()));
  }
}

Task<> keep_moving(World& world, std::string account, ShardId shard_count) {
  while (world.has_faults) {
    std::ignore = co_await world.service().shards().move(account, 1 + world.below(shard_count));
    co_await world.cluster.sleep(world.below(500ms));
  }
  co_await world.outlast_faults();
}

// These records can all be made again, so no job may be lost, and no limit exceeded.
Task<> damage_indexes(World& world) {
  while (world.has_faults) {
    kv::MemoryDatabase& database =
        world.one_in(2) ? world.cluster.database() : world.cluster.gold_database();
    const std::string& account = kAccounts.at(world.below(kAccounts.size()));
    const std::array ranges{
        kv::KeyRange::starting_with(keys::timers()),
        kv::KeyRange{keys::account_data(account), keys::schedules(account)},
        kv::KeyRange::starting_with(keys::tasks(account)),
        kv::KeyRange::starting_with(keys::all_key_queues(account)),
        kv::KeyRange::starting_with(keys::debounce_index(account)),
        kv::KeyRange::starting_with(keys::job_counts(account)),
    };

    const std::vector<kv::KeyValue> rows =
        database.scan_chunk(ranges.at(world.below(ranges.size())), 1 << 20).rows;
    if (!rows.empty()) {
      database.commit(database.begin({.writes = {{rows[world.below(rows.size())].key, "\xff"}}}));
      ++world.tally["records damaged"];
    }
    co_await world.cluster.sleep(world.below(700ms));
  }
}

}  // namespace levee::queue::simulation
