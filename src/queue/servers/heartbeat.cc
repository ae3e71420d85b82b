#include "queue/servers/heartbeat.h"

#include "kv/codec.h"
#include "queue/format/upgrade.h"
#include "queue/servers/assign_shards.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// More servers than an assignment has room for.
constexpr std::size_t kMaxHeartbeats = 8192;

// A higher load is a damaged one.
constexpr double kMaxShardLoad = 1e12;

// The stored values, by their keys.
using Heartbeats = std::map<std::string, std::string>;

// At snapshot, or every heartbeat would conflict with the other servers'.
Heartbeats read_heartbeats(kv::Reader& reader) {
  Heartbeats heartbeats;
  for (kv::KeyValue& row : reader.scan(kv::KeyRange::starting_with(keys::heartbeats()),
                                       kMaxHeartbeats, kv::Isolation::kSnapshot)) {
    heartbeats.emplace(std::move(row.key), std::move(row.value));
  }
  return heartbeats;
}

MissedByServer count_missed_heartbeats(const std::vector<ServerEntry>& servers,
                                       const Heartbeats& heartbeats,
                                       const MissedByServer& earlier) {
  MissedByServer missed;
  for (const ServerEntry& server : servers) {
    MissedHeartbeats& entry = missed[server.id];
    if (const auto stored = heartbeats.find(keys::heartbeat(server.id));
        stored != heartbeats.end()) {
      entry.heartbeat = stored->second;
    }

    const auto before = earlier.find(server.id);
    if (before != earlier.end() && before->second.heartbeat == entry.heartbeat) {
      entry.count = before->second.count + 1;
    }
  }
  return missed;
}

// A server stops being standalone once it has reached all the scheduling servers, and starts again
// when it has lost one. Of two that lose each other only one does, because the second to commit
// sees that the first schedules no shard.
void update_own_entry(std::vector<ServerEntry>& servers, const HeartbeatUpdate& update) {
  auto own = std::ranges::find(servers, update.server, &ServerEntry::id);
  if (own == servers.end()) {
    own = servers.insert(own, {.id = update.server, .is_standalone = true});
  }

  const auto is_out_of_reach = [&](const ServerEntry& other) {
    return other.id != update.server && !other.is_standalone &&
           (own->is_standalone ? !update.reached.contains(other.id)
                               : update.lost.contains(other.id));
  };
  own->is_standalone = !update.address || std::ranges::any_of(servers, is_out_of_reach);
  own->address = update.address.value_or("");
  if (own->is_standalone) {
    own->shards.clear();
  }
}

// So that the assignment fits one value. The first server schedules any further shards.
constexpr std::size_t kMaxAssignedShards = 20'000;

// A shard's load is the sum of what the servers saw of it, so it stays the same across a move.
ShardLoads read_shard_loads(kv::Reader& reader, const std::string& tier,
                            const Heartbeats& heartbeats) {
  ShardLoads loads;
  reader.for_each(kv::KeyRange::starting_with(keys::shards()), [&](const kv::KeyValue& row) {
    const auto shard = kv::try_decode<ShardRecord>(row.value);
    if (shard && shard->tier == tier && row.key == keys::shard(shard->id)) {
      loads[shard->id] = 0;
    }
    return loads.size() < kMaxAssignedShards;
  });

  for (const auto& [key, value] : heartbeats) {
    const auto heartbeat = kv::try_decode<Heartbeat>(value).value_or(Heartbeat());
    for (const ShardRate& rate : heartbeat.rates) {
      if (loads.contains(rate.shard) && rate.load > 0 && rate.load < kMaxShardLoad) {
        loads[rate.shard] += rate.load;
      }
    }
  }
  return loads;
}

void erase_unlisted_heartbeats(kv::Transaction& transaction, Heartbeats heartbeats,
                               const std::vector<ServerEntry>& servers) {
  for (const ServerEntry& server : servers) {
    heartbeats.erase(keys::heartbeat(server.id));
  }
  for (const auto& [key, value] : heartbeats) {
    transaction.erase(key);
  }
}

}  // namespace

HeartbeatOutcome write_heartbeat(kv::Transaction& transaction, const HeartbeatUpdate& update) {
  check_not_superseded(transaction);

  Assignment stored = read_assignment(transaction);
  Heartbeats heartbeats = read_heartbeats(transaction);
  MissedByServer missed = count_missed_heartbeats(stored.servers, heartbeats, update.missed);

  Assignment next{update.next_version, stored.version, stored.servers};
  std::erase_if(next.servers, [&](const ServerEntry& server) {
    return server.id == update.server ? update.is_leaving
                                      : missed.at(server.id).count >= kHeartbeatsUntilDead;
  });
  if (!update.is_leaving) {
    update_own_entry(next.servers, update);
    transaction.put(keys::heartbeat(update.server), kv::encode(update.heartbeat));
  }

  // While the servers stay the same, only the first looks after the shards.
  const bool have_servers_changed = next.servers != stored.servers;
  const ServerEntry* const first = next.first_server();
  if (have_servers_changed || (first != nullptr && first->id == update.server)) {
    const ShardLoads loads = read_shard_loads(transaction, update.tier, heartbeats);
    place_shards(next.servers, loads);
    if (have_servers_changed || update.may_even_out) {
      even_out_servers(next.servers, loads);
    }
  }

  erase_unlisted_heartbeats(transaction, std::move(heartbeats), next.servers);
  if (next.servers == stored.servers) {
    return {std::move(stored), std::move(missed)};
  }
  store_assignment(transaction, next);
  return {std::move(next), std::move(missed)};
}

}  // namespace levee::queue
