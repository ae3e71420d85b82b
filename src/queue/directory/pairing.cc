#include "queue/directory/pairing.h"

#include <random>

#include "base/text.h"
#include "kv/codec.h"
#include "queue/directory/directory.h"
#include "queue/directory/globals.h"
#include "queue/directory/identity.h"
#include "queue/directory/shard_repair.h"
#include "queue/format/upgrade.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Pairing is safe to repeat, and its failure would keep a server from starting.
constexpr int kPairingTries = 3;

template <class T>
Task<Result<T>> transact_for(kv::Kv& kv, std::function<Result<T>(kv::Transaction&)> body) {
  Result<T> result;
  Result<> committed;
  for (int tries = 0; tries < kPairingTries; ++tries) {
    committed =
        co_await kv.transact([&](kv::Transaction& transaction) { result = body(transaction); });
    if (committed || committed.error().code != Code::kUnknown) {
      break;
    }
  }
  LEVEE_CO_TRY(committed);
  co_return result;
}

Failure wrong_database(const std::string& tier, std::string_view problem) {
  return fail(Code::kFailedPrecondition, "the database of tier {} {}", quote(tier), problem);
}

Failure replaced_database(const std::string& tier) {
  return wrong_database(tier, "isn't the one that the tier has been using: check its --queue URL");
}

// Returns the database's identity. An empty database is given `wanted`, if `may_be_new` allows it.
Result<Identity> identify(kv::Transaction& transaction, const Identity& wanted, bool may_be_new) {
  auto found = kv::load<Identity>(transaction, keys::identity());
  const std::string& tier = wanted.tier;

  if (!found.exists()) {
    if (!transaction.scan(keys::all(), 1, kv::Isolation::kSerializable).empty()) {
      return wrong_database(tier, "holds keys that aren't a queue of this version of Levee");
    }
    if (!may_be_new) {
      return replaced_database(tier);
    }
    record_format(transaction);
    kv::store(transaction, keys::identity(), wanted);
    return wanted;
  }

  if (found.state == Identity::State::kRetired) {
    return wrong_database(tier, fmt::format("has been relocated: give --queue {}=NEW_URL", tier));
  }
  if (found.state == Identity::State::kFilling) {
    return wrong_database(tier, "is an unfinished copy: run `levee shards relocate` again");
  }
  if (found.tier != tier) {
    return wrong_database(tier, fmt::format("is that of tier {}", quote(found.tier)));
  }
  return found;
}

AccountsByTier accounts_by_tier(kv::Reader& directory) {
  AccountsByTier accounts;
  for (const Shard& shard : read_shards(directory)) {
    if (shard.accounts > 0) {
      accounts[shard.record.tier] += shard.accounts;
    }
  }
  return accounts;
}

void open_first_shard(kv::Transaction& transaction, const std::string& tier) {
  Directory directory(transaction, 0);
  const auto is_of_tier = [&](const Shard& shard) { return shard.record.tier == tier; };
  if (!std::ranges::any_of(directory.shards(), is_of_tier)) {
    directory.open_shard({tier, std::string(kDefaultName)});
  }
}

// An empty tier can be given another database, unless other servers may still have the old one.
bool may_take_new_database(kv::Reader& directory, const std::string& tier, bool is_shared) {
  return !directory.get(keys::tier(tier)) ||
         (!is_shared && !accounts_by_tier(directory).contains(tier));
}

Task<Result<>> pair_tier(kv::Kv& default_kv, kv::Kv& kv, Identity wanted) {
  const std::string& tier = wanted.tier;

  bool may_be_new = false;
  LEVEE_CO_TRY(co_await default_kv.read([&](kv::Reader& directory) {
    may_be_new = may_take_new_database(directory, tier, default_kv.is_shared());
  }));

  const Identity found = LEVEE_CO_TRY(co_await transact_for<Identity>(
      kv, [&](kv::Transaction& transaction) { return identify(transaction, wanted, may_be_new); }));
  if (found.queue != wanted.queue) {
    co_return wrong_database(tier, "belongs to another queue than that of the default tier");
  }

  LEVEE_CO_TRY(co_await transact_for<void>(default_kv, [&](kv::Transaction& directory) -> Result<> {
    if (kv::load<std::uint64_t>(directory, keys::tier(tier)) != found.database) {
      if (!may_take_new_database(directory, tier, default_kv.is_shared())) {
        return replaced_database(tier);
      }
      kv::store(directory, keys::tier(tier), found.database);
    }
    open_first_shard(directory, tier);
    return {};
  }));

  LEVEE_CO_TRY(co_await copy_globals(default_kv, kv));
  co_return Result<>();
}

}  // namespace

Task<Result<PairedQueue>> pair_databases(Databases databases, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const Identity if_new{.queue = random(), .tier = std::string(kDefaultName), .database = random()};
  kv::Kv& default_kv = *databases.at(if_new.tier);

  LEVEE_CO_TRY(co_await repair_shards(databases));

  AccountsByTier missing_tiers;
  const Identity own = LEVEE_CO_TRY(co_await transact_for<Identity>(
      default_kv, [&](kv::Transaction& directory) -> Result<Identity> {
        Identity found = LEVEE_TRY(identify(directory, if_new, /*may_be_new=*/true));
        open_first_shard(directory, found.tier);
        missing_tiers = accounts_by_tier(directory);
        return found;
      }));

  for (const auto& [tier, kv] : databases) {
    missing_tiers.erase(tier);
    if (tier != own.tier) {
      LEVEE_CO_TRY(co_await pair_tier(default_kv, *kv, {own.queue, tier, random()}));
    }
  }
  co_return PairedQueue{own.queue, std::move(missing_tiers)};
}

Task<Result<bool>> is_used(kv::Kv& kv) {
  bool is_in_use = false;
  LEVEE_CO_TRY(co_await kv.read([&](kv::Reader& reader) {
    const kv::KeyRange defaults = kv::KeyRange::starting_with(keys::defaults(""));
    const bool has_contents = !accounts_by_tier(reader).empty() ||
                              !reader.scan(defaults, 1, kv::Isolation::kSnapshot).empty();
    is_in_use = has_contents &&
                kv::load<Identity>(reader, keys::identity()).state == Identity::State::kLive;
  }));
  co_return is_in_use;
}

}  // namespace levee::queue
