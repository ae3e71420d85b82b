#include "queue/salvage/placement.h"

#include <random>

#include "base/text.h"
#include "kv/codec.h"
#include "queue/directory/globals.h"
#include "queue/format/upgrade.h"
#include "queue/salvage/placement_scan.h"
#include "queue/salvage/rewriting.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kAccountsAtOnce = 1000;

// Ranks an account's copies. One that was still being copied in is partial. Of the others, that of
// a later move is the newer, and within one move, that of the database which owns the account.
auto preference_of(const PlacementScan::Copy& copy) {
  const AccountRecord& record = copy.record;
  return std::tuple(record.ownership != Ownership::kCopyingIn, record.epoch,
                    record.ownership == Ownership::kOwned);
}

// Erases every key that starts with the same two letters.
Task<Result<>> erase_kind(kv::Kv& kv, std::string_view example) {
  return erase_range(kv, kv::KeyRange::starting_with(std::string(example.substr(0, 2))));
}

class PlacementRebuild {
 public:
  PlacementRebuild(const Databases& databases, PlacementScan scan, const ReportProblem& report)
      : databases_(databases),
        default_kv_(*databases.at(std::string(kDefaultName))),
        scan_(std::move(scan)),
        report_(report) {}

  Task<Result<>> run(std::uint64_t seed) {
    LEVEE_CO_TRY(check_databases());
    complete_shards();

    std::mt19937_64 random(seed);
    const auto& known = scan_.identities;
    const std::uint64_t queue = known.empty() ? random() : known.begin()->second.queue;
    for (const auto& [tier, kv] : databases_) {
      scan_.identities.try_emplace(tier, Identity{queue, tier, random()});
      LEVEE_CO_TRY(co_await write_globals(tier, *kv));
    }

    for (const std::string& example :
         {keys::members(0), keys::moves(), keys::load_reports(), keys::rebalancings()}) {
      LEVEE_CO_TRY(co_await erase_kind(default_kv_, example));
    }
    for (const auto& [name, account] : scan_.accounts) {
      LEVEE_CO_TRY(co_await place(name, account));
    }
    LEVEE_CO_TRY(co_await write_pending());
    co_return co_await write_account_counts();
  }

 private:
  Result<> check_databases() const {
    for (const auto& [tier, kv] : databases_) {
      const auto found = scan_.identities.find(tier);
      const bool fits = found == scan_.identities.end()
                            ? !kv->is_shared() && !holds_another_tier(tier)
                            : found->second.tier == tier &&
                                  found->second.state == Identity::State::kLive &&
                                  found->second.queue == scan_.identities.begin()->second.queue;
      if (!fits) {
        return fail(Code::kFailedPrecondition,
                    "the database given for tier {} isn't that tier's: give the --data and --queue "
                    "that the node is served with",
                    quote(tier));
      }
    }

    for (const auto& [name, account] : scan_.accounts) {
      for (const ShardId id : {account.entry.shard, account.entry.destination()}) {
        const auto shard = scan_.shards.find(id);
        if (shard != scan_.shards.end() && !databases_.contains(shard->second.tier)) {
          return fail(Code::kFailedPrecondition, "tier {} has accounts: give --queue {}=URL",
                      quote(shard->second.tier), printable(shard->second.tier));
        }
      }
    }
    return {};
  }

  // Whether the accounts in the tier's database say that they are in another.
  bool holds_another_tier(const std::string& tier) const {
    for (const auto& [name, account] : scan_.accounts) {
      for (const PlacementScan::Copy& copy : account.copies) {
        const auto shard = scan_.shards.find(copy.record.shard);
        if (copy.tier == tier && shard != scan_.shards.end() && shard->second.tier != tier) {
          return true;
        }
      }
    }
    return false;
  }

  // Shards are numbered without gaps, and every tier has one.
  void complete_shards() {
    std::map<ShardId, ShardRecord>& shards = scan_.shards;
    const std::string standard(kDefaultName);

    for (ShardId id = 1; !shards.empty() && id < shards.rbegin()->first; ++id) {
      if (shards.try_emplace(id, ShardRecord{id, standard, standard}).second) {
        report_(fmt::format("the tier and pool of shard {} are lost", id));
      }
    }
    for (const auto& [id, shard] : shards) {
      first_shards_.try_emplace(shard.tier, id);
    }
    for (const auto& [tier, kv] : databases_) {
      if (const ShardId id = std::ssize(shards) + 1; first_shards_.try_emplace(tier, id).second) {
        shards[id] = {id, tier, standard};
      }
    }
  }

  // The functions' defaults are copied to the other tiers at the next start.
  Task<Result<>> write_globals(const std::string& tier, kv::Kv& kv) {
    // These matter only to services that are running.
    for (const std::string& example :
         {keys::wake_key(), keys::wake_logs(), keys::notice(keys::wake_log(0), 0),
          keys::departures(), keys::assignment(), keys::assignment_version(), keys::heartbeats()}) {
      LEVEE_CO_TRY(co_await erase_kind(kv, example));
    }

    const Identity& identity = scan_.identities.at(tier);
    LEVEE_CO_TRY(co_await kv.transact([&](kv::Transaction& transaction) {
      record_format(transaction);
      kv::store(transaction, keys::identity(), identity);
      for (const auto& [id, shard] : scan_.shards) {
        kv::store(transaction, keys::shard(id), shard);
      }
      transaction.erase(keys::globals_version());
    }));

    co_return co_await default_kv_.transact([&](kv::Transaction& directory) {
      if (tier == kDefaultName) {
        note_changed_globals(directory);
      } else {
        kv::store(directory, keys::tier(tier), identity.database);
      }
    });
  }

  Task<Result<>> place(const std::string& name, const PlacementScan::Account& account) {
    if (account.copies.empty()) {
      report_(fmt::format("account {} is lost, with all its jobs", quote(name)));
      pending_[&default_kv_][keys::entry(name)] = std::nullopt;
      co_return Result<>();
    }

    const PlacementScan::Copy& kept = *std::ranges::max_element(account.copies, {}, preference_of);
    AccountRecord record{.ownership = Ownership::kOwned,
                         .shard = shard_of(kept),
                         .settings = kept.record.settings,
                         .epoch = account.entry.epoch};
    record.settings.paused |= kept.record.ownership == Ownership::kAbsent;
    report_on(name, kept.record, account.entry);

    for (const PlacementScan::Copy& copy : account.copies) {
      record.epoch = std::max(record.epoch, copy.record.epoch);
      if (&copy != &kept) {
        kv::Kv& kv = *databases_.at(copy.tier);
        LEVEE_CO_TRY(
            co_await erase_range(kv, kv::KeyRange::starting_with(keys::account_data(name))));
        pending_[&kv][keys::account(name)] = std::nullopt;
      }
    }

    pending_[databases_.at(kept.tier)][keys::account(name)] = kv::encode(record);
    pending_[&default_kv_][keys::entry(name)] =
        kv::encode(DirectoryEntry{.shard = record.shard, .epoch = record.epoch});
    pending_[&default_kv_][keys::member(record.shard, name)] = "";
    ++account_counts_[record.shard];

    if (pending_[&default_kv_].size() < kAccountsAtOnce) {
      co_return Result<>();
    }
    co_return co_await write_pending();
  }

  ShardId shard_of(const PlacementScan::Copy& copy) const {
    const auto named = scan_.shards.find(copy.record.shard);
    const bool fits = named != scan_.shards.end() && named->second.tier == copy.tier;
    return fits ? named->first : first_shards_.at(copy.tier);
  }

  void report_on(const std::string& name, const AccountRecord& kept, const DirectoryEntry& entry) {
    if (kept.ownership == Ownership::kAbsent) {
      report_(fmt::format("account {} lost its settings, and is paused", quote(name)));
    } else if (kept.ownership == Ownership::kCopyingIn) {
      report_(fmt::format("account {} keeps only what a move had copied", quote(name)));
    } else if (entry.moving_to) {
      report_(fmt::format("the move of account {} has been ended", quote(name)));
    }
  }

  Task<Result<>> write_pending() {
    for (const auto& [kv, writes] : pending_) {
      LEVEE_CO_TRY(co_await kv->transact([&](kv::Transaction& transaction) {
        for (const auto& [key, value] : writes) {
          value ? transaction.put(key, *value) : transaction.erase(key);
        }
      }));
    }
    pending_.clear();
    co_return Result<>();
  }

  Task<Result<>> write_account_counts() {
    LEVEE_CO_TRY(co_await erase_kind(default_kv_, keys::account_counts()));
    co_return co_await default_kv_.transact([&](kv::Transaction& transaction) {
      Directory directory(transaction, 0);
      for (const auto& [id, accounts] : account_counts_) {
        directory.count_accounts(id, accounts);
      }
    });
  }

  const Databases& databases_;
  kv::Kv& default_kv_;
  PlacementScan scan_;
  const ReportProblem& report_;

  std::map<std::string, ShardId> first_shards_;  // By tier.
  std::map<ShardId, std::int64_t> account_counts_;
  std::map<kv::Kv*, kv::Transaction::Writes> pending_;
};

}  // namespace

Task<Result<>> rebuild_placement(Databases databases, std::uint64_t seed, ReportProblem report) {
  PlacementScan scan = LEVEE_CO_TRY(co_await scan_placement(databases));
  if (scan.identities.empty() && scan.accounts.empty() && scan.shards.empty()) {
    co_return Result<>();
  }

  PlacementRebuild rebuild(databases, std::move(scan), report);
  co_return co_await rebuild.run(seed);
}

}  // namespace levee::queue
