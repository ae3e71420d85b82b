#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kv/kv.h"
#include "queue/storage/records.h"

// Each shard of a shared tier has one scheduling server, which grants its leases and takes its
// enqueues and reports. That avoids conflicts, and does no more: any server may run any
// transaction. These records are in the tier's own database.
namespace levee::queue {

// Random, and new at each start.
using ServerId = std::uint64_t;

// Stands for whatever is in no listed shard, such as a new account. It is the first server's.
inline constexpr ShardId kUnlistedShard = 0;

struct ServerEntry {
  ServerId id = 0;
  std::string address;

  // It can't reach the scheduling servers. So it is given no shards, and schedules all of them.
  bool is_standalone = false;
  std::vector<ShardId> shards;

  auto fields(this auto& self) {
    return std::tie(self.id, self.address, self.is_standalone, self.shards);
  }
  bool operator==(const ServerEntry&) const = default;
};

// A tier's live servers, oldest first, and their shards.
struct Assignment {
  std::uint64_t version = 0;   // Random. It is also stored by itself, for the rounds to read.
  std::uint64_t previous = 0;  // The version that this replaced, or zero if that isn't known.
  std::vector<ServerEntry> servers;

  // Null if it isn't listed.
  const ServerEntry* find(ServerId server) const;

  // The oldest server that isn't standalone, or null if there is none.
  const ServerEntry* first_server() const;

  // The shard's scheduling server. That of a shard which isn't listed yet is the first server.
  const ServerEntry* server_of(ShardId shard) const;

  auto fields(this auto& self) { return std::tie(self.version, self.previous, self.servers); }
};

// One that is missing or damaged reads as empty, and so is replaced.
Assignment read_assignment(kv::Reader& reader);
void store_assignment(kv::Transaction& transaction, const Assignment& assignment);

// Jobs enqueued or leased in a second, lately.
struct ShardRate {
  ShardId shard = 0;
  double load = 0;

  auto fields(this auto& self) { return std::tie(self.shard, self.load); }
};

// A server is alive for as long as this keeps changing.
struct Heartbeat {
  std::int64_t number = 0;
  std::vector<ShardRate> rates;

  auto fields(this auto& self) { return std::tie(self.number, self.rates); }
};

// What an assignment asks of one server. By default it schedules every shard, and so may others.
class ScheduledShards {
 public:
  ScheduledShards() = default;
  ScheduledShards(const Assignment& assignment, ServerId server);

  std::uint64_t version() const { return version_; }

  bool schedules(ShardId shard) const {
    return shards_[shard > 0 && shard < first_unlisted() ? shard : kUnlistedShard];
  }

  // `schedules` is the same for this shard, all later ones and kUnlistedShard.
  ShardId first_unlisted() const { return std::ssize(shards_); }

  // Whether no other server schedules its shards, so that changes to them need no notice.
  bool is_exclusive() const { return is_exclusive_; }

  // Whether the server has to read the shard's pointers when it comes here from `earlier`, because
  // it may not have heard of all that happened in the shard.
  bool gains(ShardId shard, const ScheduledShards& earlier) const;

 private:
  std::uint64_t version_ = 0;
  std::uint64_t previous_ = 0;
  std::vector<bool> shards_{true};
  bool is_listed_ = false;
  bool is_exclusive_ = false;
};

}  // namespace levee::queue
