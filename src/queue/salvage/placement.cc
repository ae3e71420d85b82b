#include "queue/salvage/placement.h"

#include <random>

#include "base/text.h"
#include "kv/codec.h"
#include "queue/directory/globals.h"
#include "queue/salvage/rewriting.h"
#include "queue/salvage/survey.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kAccountsAtOnce = 1000;

// A copy that was still arriving is partial. Of the others, a later move's is the newer, and within
// one move that of the end which serves the account.
auto trust_in(const Survey::Copy& copy) {
  const AccountRecord& record = copy.record;
  return std::tuple(record.standing != Standing::kArriving, record.epoch,
                    record.standing == Standing::kHome);
}

// Erases every key that starts with the same two letters.
Task<Result<>> erase_kind(kv::Kv& kv, std::string_view example) {
  return erase_range(kv, kv::KeyRange::starting_with(std::string(example.substr(0, 2))));
}

class PlacementRebuild {
 public:
  PlacementRebuild(const Databases& databases, Survey survey, const ReportProblem& report)
      : databases_(databases),
        first_(*databases.at(std::string(kDefaultName))),
        survey_(std::move(survey)),
        report_(report) {}

  Task<Result<>> run(std::uint64_t seed) {
    LEVEE_CO_TRY(check_databases());
    complete_shards();

    std::mt19937_64 random(seed);
    const auto& known = survey_.identities;
    const std::uint64_t queue = known.empty() ? random() : known.begin()->second.queue;
    for (const auto& [tier, kv] : databases_) {
      survey_.identities.try_emplace(tier, Identity{queue, tier, random()});
      LEVEE_CO_TRY(co_await write_globals(tier, *kv));
    }

    for (const std::string& example :
         {keys::members(0), keys::moves(), keys::load_reports(), keys::rebalancings()}) {
      LEVEE_CO_TRY(co_await erase_kind(first_, example));
    }
    for (const auto& [name, account] : survey_.accounts) {
      LEVEE_CO_TRY(co_await place(name, account));
    }
    LEVEE_CO_TRY(co_await write_pending());
    co_return co_await write_censuses();
  }

 private:
  Result<> check_databases() const {
    for (const auto& [tier, kv] : databases_) {
      const auto found = survey_.identities.find(tier);
      const bool fits = found == survey_.identities.end()
                            ? !kv->is_shared() && !holds_another_tier(tier)
                            : found->second.tier == tier &&
                                  found->second.state == Identity::State::kLive &&
                                  found->second.queue == survey_.identities.begin()->second.queue;
      if (!fits) {
        return fail(Code::kFailedPrecondition,
                    "the database given for tier {} isn't that tier's: give the --data and --queue "
                    "that the node is served with",
                    quote(tier));
      }
    }

    for (const auto& [name, account] : survey_.accounts) {
      for (const ShardId id : {account.entry.shard, account.entry.destination()}) {
        const auto shard = survey_.shards.find(id);
        if (shard != survey_.shards.end() && !databases_.contains(shard->second.tier)) {
          return fail(Code::kFailedPrecondition, "tier {} has accounts: give --queue {}=URL",
                      quote(shard->second.tier), printable(shard->second.tier));
        }
      }
    }
    return {};
  }

  // Whether the accounts in the tier's database say that they are in another.
  bool holds_another_tier(const std::string& tier) const {
    for (const auto& [name, account] : survey_.accounts) {
      for (const Survey::Copy& copy : account.copies) {
        const auto shard = survey_.shards.find(copy.record.shard);
        if (copy.tier == tier && shard != survey_.shards.end() && shard->second.tier != tier) {
          return true;
        }
      }
    }
    return false;
  }

  // Shards are numbered without gaps, and every tier has one.
  void complete_shards() {
    std::map<ShardId, ShardRecord>& shards = survey_.shards;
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
         {keys::bell(), keys::boards(), keys::notice(keys::board(0), 0), keys::departures()}) {
      LEVEE_CO_TRY(co_await erase_kind(kv, example));
    }

    const Identity& identity = survey_.identities.at(tier);
    LEVEE_CO_TRY(co_await kv.transact([&](kv::Transaction& transaction) {
      kv::store(transaction, keys::identity(), identity);
      for (const auto& [id, shard] : survey_.shards) {
        kv::store(transaction, keys::shard(id), shard);
      }
      transaction.erase(keys::globals_version());
    }));

    co_return co_await first_.transact([&](kv::Transaction& directory) {
      if (tier == kDefaultName) {
        note_changed_globals(directory);
      } else {
        kv::store(directory, keys::tier(tier), identity.database);
      }
    });
  }

  Task<Result<>> place(const std::string& name, const Survey::Account& account) {
    if (account.copies.empty()) {
      report_(fmt::format("account {} is lost, with all its jobs", quote(name)));
      pending_[&first_][keys::entry(name)] = std::nullopt;
      co_return Result<>();
    }

    const Survey::Copy& home = *std::ranges::max_element(account.copies, {}, trust_in);
    AccountRecord record{.standing = Standing::kHome,
                         .shard = shard_of(home),
                         .settings = home.record.settings,
                         .epoch = account.entry.epoch};
    record.settings.paused |= home.record.standing == Standing::kAbsent;
    report_on(name, home.record, account.entry);

    for (const Survey::Copy& copy : account.copies) {
      record.epoch = std::max(record.epoch, copy.record.epoch);
      if (&copy != &home) {
        kv::Kv& kv = *databases_.at(copy.tier);
        LEVEE_CO_TRY(co_await erase_range(kv, kv::KeyRange::starting_with(keys::belongings(name))));
        pending_[&kv][keys::account(name)] = std::nullopt;
      }
    }

    pending_[databases_.at(home.tier)][keys::account(name)] = kv::encode(record);
    pending_[&first_][keys::entry(name)] =
        kv::encode(DirectoryEntry{.shard = record.shard, .epoch = record.epoch});
    pending_[&first_][keys::member(record.shard, name)] = "";
    ++censuses_[record.shard];

    if (pending_[&first_].size() < kAccountsAtOnce) {
      co_return Result<>();
    }
    co_return co_await write_pending();
  }

  ShardId shard_of(const Survey::Copy& copy) const {
    const auto named = survey_.shards.find(copy.record.shard);
    const bool fits = named != survey_.shards.end() && named->second.tier == copy.tier;
    return fits ? named->first : first_shards_.at(copy.tier);
  }

  void report_on(const std::string& name, const AccountRecord& kept, const DirectoryEntry& entry) {
    if (kept.standing == Standing::kAbsent) {
      report_(fmt::format("account {} lost its settings, and is paused", quote(name)));
    } else if (kept.standing == Standing::kArriving) {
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

  Task<Result<>> write_censuses() {
    LEVEE_CO_TRY(co_await erase_kind(first_, keys::censuses()));
    co_return co_await first_.transact([&](kv::Transaction& transaction) {
      Directory directory(transaction, 0);
      for (const auto& [id, accounts] : censuses_) {
        directory.count_accounts(id, accounts);
      }
    });
  }

  const Databases& databases_;
  kv::Kv& first_;
  Survey survey_;
  const ReportProblem& report_;

  std::map<std::string, ShardId> first_shards_;  // By tier.
  std::map<ShardId, std::int64_t> censuses_;
  std::map<kv::Kv*, kv::Transaction::Writes> pending_;
};

}  // namespace

Task<Result<>> rebuild_placement(Databases databases, std::uint64_t seed, ReportProblem report) {
  Survey survey = LEVEE_CO_TRY(co_await survey_databases(databases));
  if (survey.identities.empty() && survey.accounts.empty() && survey.shards.empty()) {
    co_return Result<>();
  }

  PlacementRebuild rebuild(databases, std::move(survey), report);
  co_return co_await rebuild.run(seed);
}

}  // namespace levee::queue
