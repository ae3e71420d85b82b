#pragma once

#include <map>
#include <vector>

#include "queue/directory/assignment.h"

// Decides which server schedules which shards. Standalone servers get none. An idle shard counts
// as a small load, so idle shards are spread by their number.
namespace levee::queue {

// Every shard of the tier, with its load.
using ShardLoads = std::map<ShardId, double>;

// Gives each shard that has no server to the least loaded one, and drops shards that don't exist.
void place_shards(std::vector<ServerEntry>& servers, const ShardLoads& loads);

// Moves shards to the least loaded servers, for as long as that narrows a wide gap by much.
void even_out_servers(std::vector<ServerEntry>& servers, const ShardLoads& loads);

}  // namespace levee::queue
