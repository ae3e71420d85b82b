#include "queue/directory/directory.h"

#include <xxhash.h>

#include "base/text.h"
#include "kv/codec.h"
#include "queue/directory/globals.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kAccountsPerDrainStep = 64;

[[noreturn]] void throw_missing_shard(ShardId id) {
  throw kv::Damage(keys::shard(id), fmt::format("the record of shard {} is missing", id));
}

// A damaged count is recomputed from the shard's members, which leaves out accounts that are moving
// in.
std::int64_t accounts_in_shard(kv::Reader& reader, ShardId shard, const kv::Value& stored) {
  if (const auto count =
          stored ? kv::try_decode<AccountCountRecord>(*stored) : AccountCountRecord{}) {
    return count->accounts;
  }

  std::int64_t members = 0;
  reader.for_each(kv::KeyRange::starting_with(keys::members(shard)),
                  [&](const kv::KeyValue& /*member*/) {
                    ++members;
                    return true;
                  });
  return members;
}

Result<> check_not_moving(const std::string& account, const DirectoryEntry& entry) {
  if (entry.moving_to) {
    return fail(Code::kFailedPrecondition, "account {} is still moving to shard {}", quote(account),
                *entry.moving_to);
  }
  return {};
}

}  // namespace

std::vector<Move> read_moves(kv::Reader& reader) {
  std::vector<Move> moves;
  for (const kv::KeyValue& row : reader.scan(kv::KeyRange::starting_with(keys::moves()),
                                             kMaxActiveMoves, kv::Isolation::kSnapshot)) {
    if (std::optional<Move> move = kv::try_decode<Move>(row.value)) {
      moves.push_back(std::move(*move));
    }
  }
  return moves;
}

std::vector<Shard> read_shards(kv::Reader& reader) {
  std::vector<Shard> shards;
  std::vector<std::string> count_keys;
  for (ShardRecord& record : kv::load_all<ShardRecord>(reader, keys::shards())) {
    count_keys.push_back(keys::account_count(record.id));
    shards.push_back({std::move(record)});
  }

  const std::vector<kv::Value> counts = reader.get_many(count_keys);
  for (std::size_t index = 0; index < shards.size(); ++index) {
    shards[index].accounts = accounts_in_shard(reader, shards[index].record.id, counts[index]);
  }
  return shards;
}

const Shard& listed_shard(const std::vector<Shard>& shards, ShardId id) {
  if (id < 1 || id > std::ssize(shards) || shards[id - 1].record.id != id) {
    throw_missing_shard(id);
  }
  return shards[id - 1];
}

ShardRecord load_shard(kv::Reader& reader, ShardId id) {
  auto shard = kv::load<ShardRecord>(reader, keys::shard(id));
  if (shard == ShardRecord{}) {
    throw_missing_shard(id);
  }
  return shard;
}

ShardGroup entry_group_of(const std::vector<Shard>& shards, std::string_view tier) {
  const ShardRecord* chosen = nullptr;
  const auto preference = [](const ShardRecord& shard) {
    return std::pair(!shard.is_draining, shard.pool == kDefaultName);
  };

  for (const Shard& shard : shards) {
    if (shard.record.tier == tier &&
        (chosen == nullptr || preference(shard.record) > preference(*chosen))) {
      chosen = &shard.record;
    }
  }
  return chosen == nullptr ? ShardGroup{std::string(tier), std::string(kDefaultName)}
                           : ShardGroup::of(*chosen);
}

std::optional<ShardId> pick_shard(const std::vector<Shard>& shards, const ShardGroup& group,
                                  std::string_view account, std::int64_t capacity) {
  std::optional<ShardId> best;
  std::uint64_t best_score = 0;

  for (const Shard& shard : shards) {
    const ShardRecord& record = shard.record;
    if (record.is_draining || shard.accounts >= capacity || ShardGroup::of(record) != group) {
      continue;
    }

    const std::uint64_t score = XXH64(account.data(), account.size(), record.id);
    if (score >= best_score) {
      best = record.id;
      best_score = score;
    }
  }
  return best;
}

bool serves(kv::Reader& reader, const std::string& account, bool has_directory) {
  if (reader.get(keys::repair(account))) {
    return false;
  }
  return kv::load<AccountRecord>(reader, keys::account(account)).is_served() ||
         (has_directory && !reader.get(keys::entry(account)));
}

bool is_under_way(kv::Reader& reader, const Move& move) {
  return kv::load<Move>(reader, keys::move(move.account)) == move;
}

const std::vector<Shard>& Directory::shards() {
  if (!shards_) {
    shards_ = read_shards(transaction_);
  }
  return *shards_;
}

Result<Shard> Directory::shard(ShardId id) {
  if (id < 1 || id > std::ssize(shards())) {
    return fail(Code::kNotFound, "there is no shard {}", id);
  }
  return listed_shard(shards(), id);
}

ShardId Directory::open_shard(const ShardGroup& group) {
  const ShardRecord record{.id = std::ssize(shards()) + 1, .tier = group.tier, .pool = group.pool};
  shards_->push_back({record});
  replace_shard(record);
  return record.id;
}

void Directory::replace_shard(const ShardRecord& record) {
  listed_shard(shards(), record.id);
  (*shards_)[record.id - 1].record = record;
  kv::store(transaction_, keys::shard(record.id), record);
  note_changed_globals(transaction_);
}

ShardId Directory::find_room(const ShardGroup& group, std::string_view account) {
  const std::optional<ShardId> picked = pick_shard(shards(), group, account, capacity_);
  return picked ? *picked : open_shard(group);
}

DirectoryEntry Directory::add_account(const std::string& account) {
  const DirectoryEntry entry{
      .shard = find_room(entry_group_of(shards(), kDefaultName), account),
      .epoch = kv::try_load<std::int64_t>(transaction_, keys::departures()).value_or(0),
  };
  kv::store(transaction_, keys::entry(account), entry);
  transaction_.put(keys::member(entry.shard, account), "");
  count_accounts(entry.shard, +1);
  return entry;
}

void Directory::remove_account(const std::string& account) {
  const auto entry = kv::load<DirectoryEntry>(transaction_, keys::entry(account));
  transaction_.erase(keys::entry(account));
  transaction_.erase(keys::member(entry.shard, account));
  count_accounts(entry.shard, -1);

  const auto departures = kv::load<std::int64_t>(transaction_, keys::departures());
  kv::store(transaction_, keys::departures(), std::max(departures, entry.epoch) + 1);
}

Result<> Directory::check_room(ShardId id) {
  const Shard target = LEVEE_TRY(shard(id));
  if (target.record.is_draining) {
    return fail(Code::kFailedPrecondition, "shard {} is draining", id);
  }
  if (target.accounts >= capacity_) {
    return fail(Code::kFailedPrecondition, "shard {} is full, with {} accounts", id,
                target.accounts);
  }
  return {};
}

Result<> Directory::begin_move(const std::string& account, ShardId to) {
  auto entry = kv::load<DirectoryEntry>(transaction_, keys::entry(account));
  if (entry.destination() == to) {
    return {};
  }
  LEVEE_TRY(check_room(to));
  LEVEE_TRY(check_not_moving(account, entry));

  entry.moving_to = to;
  ++entry.epoch;
  kv::store(transaction_, keys::entry(account), entry);
  kv::store(transaction_, keys::move(account), Move{account, entry.shard, to, entry.epoch});
  count_accounts(to, +1);
  return {};
}

Result<> Directory::begin_move_to_tier(const std::string& account, const std::string& tier) {
  const auto entry = kv::load<DirectoryEntry>(transaction_, keys::entry(account));
  if (listed_shard(shards(), entry.destination()).record.tier == tier) {
    return {};
  }
  LEVEE_TRY(check_not_moving(account, entry));
  return begin_move(account, find_room(entry_group_of(shards(), tier), account));
}

bool Directory::finish_move(const Move& move) {
  if (!is_under_way(transaction_, move)) {
    return false;
  }

  auto entry = kv::load<DirectoryEntry>(transaction_, keys::entry(move.account));
  entry.shard = move.to;
  entry.moving_to.reset();
  kv::store(transaction_, keys::entry(move.account), entry);

  transaction_.erase(keys::move(move.account));
  transaction_.erase(keys::member(move.from, move.account));
  transaction_.put(keys::member(move.to, move.account), "");
  count_accounts(move.from, -1);
  return true;
}

bool Directory::drain_some(ShardId id) {
  const ShardRecord draining = listed_shard(shards(), id).record;
  if (!draining.is_draining) {
    return false;
  }

  const std::string prefix = keys::members(id);
  bool has_begun = false;
  for (const kv::KeyValue& row :
       transaction_.scan(kv::KeyRange::starting_with(prefix), kAccountsPerDrainStep,
                         kv::Isolation::kSerializable)) {
    const std::string account = row.key.substr(prefix.size());
    if (!transaction_.get(keys::move(account))) {
      LEVEE_CHECK(begin_move(account, find_room(ShardGroup::of(draining), account)));
      has_begun = true;
    }
  }
  return has_begun;
}

void Directory::count_accounts(ShardId id, std::int64_t change) {
  const AccountCountRecord count{id, listed_shard(shards(), id).accounts + change};
  (*shards_)[id - 1].accounts = count.accounts;
  transaction_.put(keys::account_count(id), kv::encode(count));
}

}  // namespace levee::queue
