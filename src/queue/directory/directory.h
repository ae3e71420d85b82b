#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kv/kv.h"
#include "queue/storage/records.h"

// The directory lists the shards, and which account is in which. It is stored in the default tier's
// database. It is only a guide: the database that it names decides whether it still serves the
// account.
namespace levee::queue {

struct DirectoryEntry {
  ShardId shard = 0;
  std::optional<ShardId> moving_to;
  std::int64_t epoch = 0;  // It rises with each move that the account begins.
  Time rebalanced_at;

  ShardId destination() const { return moving_to.value_or(shard); }

  auto fields(this auto& self) {
    return std::tie(self.shard, self.moving_to, self.epoch, self.rebalanced_at);
  }
  bool operator==(const DirectoryEntry&) const = default;
};

// A move that is under way. How far it has come is in the account's records at its two ends.
struct Move {
  std::string account;
  ShardId from = 0;
  ShardId to = 0;
  std::int64_t epoch = 0;

  auto fields(this auto& self) { return std::tie(self.account, self.from, self.to, self.epoch); }
  bool operator==(const Move&) const = default;
};

// How many moves a server works on at once. Any further ones wait.
inline constexpr std::size_t kMaxActiveMoves = 256;

// Returns up to that many moves, ordered by account. One whose record is damaged is left out.
std::vector<Move> read_moves(kv::Reader& reader);

// How many accounts a shard has.
struct AccountCountRecord {
  ShardId shard = 0;
  std::int64_t accounts = 0;

  auto fields(this auto& self) { return std::tie(self.shard, self.accounts); }
};

struct Shard {
  ShardRecord record;
  std::int64_t accounts = 0;  // One that is moving counts at both ends.
  double load = 0;            // Jobs enqueued or leased in a second. `read_shards` leaves it out.

  // The address of its scheduling server, if it has one. `read_shards` leaves it out too.
  std::string server;
};

// The shards with one database and the same workers. Which of them has an account makes no
// difference to the account, so Levee places, drains and rebalances only within a group.
struct ShardGroup {
  std::string tier;
  std::string pool;

  static ShardGroup of(const ShardRecord& shard) { return {shard.tier, shard.pool}; }
  auto operator<=>(const ShardGroup&) const = default;
};

// By ID. IDs count from 1, and a shard is never removed.
std::vector<Shard> read_shards(kv::Reader& reader);

// For an ID from a record. These throw Damage if there is no such shard.
const Shard& listed_shard(const std::vector<Shard>& shards, ShardId id);
ShardRecord load_shard(kv::Reader& reader, ShardId id);

// The group for an account that enters the tier: that of the default pool, unless only other pools
// have open shards.
ShardGroup entry_group_of(const std::vector<Shard>& shards, std::string_view tier);

// Picks one of the group's shards that is open and has room, by rendezvous hashing of the account.
std::optional<ShardId> pick_shard(const std::vector<Shard>& shards, const ShardGroup& group,
                                  std::string_view account, std::int64_t capacity);

// Whether this database serves the account now, which it doesn't during a repair. The database with
// the directory also serves every new account.
bool serves(kv::Reader& reader, const std::string& account, bool has_directory);

bool is_under_way(kv::Reader& reader, const Move& move);

// The directory during one transaction. A call that returns an error has changed nothing.
class Directory {
 public:
  Directory(kv::Transaction& transaction, std::int64_t shard_capacity)
      : transaction_(transaction), capacity_(shard_capacity) {}

  const std::vector<Shard>& shards();
  Result<Shard> shard(ShardId id);

  ShardId open_shard(const ShardGroup& group);
  void replace_shard(const ShardRecord& record);

  // Adds a new account to a shard of the default tier. Its epoch is above that of every account
  // that was erased, so that a late step of a namesake's move does nothing.
  DirectoryEntry add_account(const std::string& account);

  // The account must be in the default tier, and not moving.
  void remove_account(const std::string& account);

  // Whether a move to that shard could begin.
  Result<> check_room(ShardId id);

  // The account must have been added. Nothing changes if it is already there, or on its way there.
  Result<> begin_move(const std::string& account, ShardId to);
  Result<> begin_move_to_tier(const std::string& account, const std::string& tier);

  // Returns false if another server has already finished it.
  bool finish_move(const Move& move);

  // Begins to move the first few accounts of a draining shard. Returns whether it began any.
  bool drain_some(ShardId id);

  // Changes a shard's number of accounts. The calls above do so by themselves.
  void count_accounts(ShardId id, std::int64_t change);

 private:
  // Picks a shard, and opens one if none has room.
  ShardId find_room(const ShardGroup& group, std::string_view account);

  kv::Transaction& transaction_;
  const std::int64_t capacity_;
  std::optional<std::vector<Shard>> shards_;
};

}  // namespace levee::queue
