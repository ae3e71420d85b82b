#include "queue/directory/assignment.h"

#include <algorithm>
#include <set>

#include "kv/codec.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// More than an assignment has room for.
constexpr ShardId kMaxAssignedShard = kv::kMaxValueBytes;

bool is_well_formed(const Assignment& assignment) {
  std::set<ServerId> servers;
  std::set<ShardId> shards;
  const auto is_new_shard = [&](ShardId shard) {
    return shard > 0 && shard <= kMaxAssignedShard && shards.insert(shard).second;
  };

  return std::ranges::all_of(assignment.servers, [&](const ServerEntry& server) {
    return servers.insert(server.id).second && std::ranges::all_of(server.shards, is_new_shard) &&
           (!server.is_standalone || server.shards.empty());
  });
}

}  // namespace

const ServerEntry* Assignment::find(ServerId server) const {
  const auto found = std::ranges::find(servers, server, &ServerEntry::id);
  return found == servers.end() ? nullptr : &*found;
}

const ServerEntry* Assignment::first_server() const {
  const auto found = std::ranges::find(servers, false, &ServerEntry::is_standalone);
  return found == servers.end() ? nullptr : &*found;
}

const ServerEntry* Assignment::server_of(ShardId shard) const {
  for (const ServerEntry& server : servers) {
    if (std::ranges::find(server.shards, shard) != server.shards.end()) {
      return &server;
    }
  }
  return first_server();
}

Assignment read_assignment(kv::Reader& reader) {
  const std::vector<kv::Value> values =
      reader.get_many(std::vector{keys::assignment(), keys::assignment_version()});

  std::optional<Assignment> stored = kv::try_decode<Assignment>(values[0].value_or(""));
  if (!stored || values[1] != kv::encode(stored->version) || !is_well_formed(*stored)) {
    return {};
  }
  return std::move(*stored);
}

void store_assignment(kv::Transaction& transaction, const Assignment& assignment) {
  transaction.put(keys::assignment(), kv::encode(assignment));
  transaction.put(keys::assignment_version(), kv::encode(assignment.version));
}

ScheduledShards::ScheduledShards(const Assignment& assignment, ServerId server)
    : version_(assignment.version), previous_(assignment.previous) {
  const ServerEntry* const own = assignment.find(server);
  is_listed_ = own != nullptr;
  if (!is_listed_ || own->is_standalone) {
    return;
  }

  is_exclusive_ = std::ranges::none_of(assignment.servers, &ServerEntry::is_standalone);

  const bool is_first = own == assignment.first_server();
  shards_ = {is_first};
  for (const ServerEntry& entry : assignment.servers) {
    for (const ShardId shard : entry.shards) {
      shards_.resize(std::max(first_unlisted(), shard + 1), is_first);
      shards_[shard] = &entry == own;
    }
  }
}

// Nobody posts notices for a server that isn't listed, and under a version that this one skipped,
// another may have had the shard.
bool ScheduledShards::gains(ShardId shard, const ScheduledShards& earlier) const {
  const bool is_informed = earlier.is_listed_ && previous_ == earlier.version_;
  return version_ != earlier.version_ && schedules(shard) &&
         !(is_informed && earlier.schedules(shard));
}

}  // namespace levee::queue
