#pragma once

#include "queue/testing/simulation/world.h"

// What goes wrong in a run, besides the faults of single commits and calls.
namespace levee::queue::simulation {

// These let simulated time pass, and return when the last trouble is over.
void crash_servers(World& world, SimulatedCluster::Joins joins);

// Each trouble lasts long enough for the shards to go to other servers.
void disturb_servers(World& world);

// These are clients, which go on while there are faults.
Task<> keep_moving(World& world, std::string account, ShardId shard_count);
Task<> damage_indexes(World& world);

}  // namespace levee::queue::simulation
