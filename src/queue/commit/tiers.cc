#include "queue/commit/tiers.h"

#include "base/text.h"
#include "queue/directory/globals.h"
#include "queue/repair/repair.h"

namespace levee::queue {
namespace {

// Whoever changes the globals spreads them. This is for one who crashed in between.
constexpr Duration kGlobalsInterval = std::chrono::seconds(5);

constexpr Duration kRestoreInterval = std::chrono::seconds(1);

}  // namespace

Tiers::Tiers(const Databases& databases, const Options& options, Loop& home, Scope& scope,
             Clock& clock, Metrics& metrics, std::uint64_t seed)
    : options_(options),
      home_(home),
      scope_(scope),
      clock_(clock),
      random_(seed),
      load_(random_(), clock.now()) {
  const Tier::Context context{clock, metrics, options_, waiters_, load_};
  const std::string first_name(kDefaultName);

  tiers_.emplace_back(first_name, *databases.at(first_name), context, random_());
  for (const auto& [name, kv] : databases) {
    if (name != first_name) {
      tiers_.emplace_back(name, *kv, context, random_());
    }
  }

  for (Tier& tier : tiers_) {
    spawn(tier.run(stop_token()));
    spawn(restore_accounts(tier));
    if (!tier.has_directory()) {
      spawn(follow_globals(tier));
    }
  }
}

Result<Tier*> Tiers::find(std::string_view name) {
  std::vector<std::string> names;
  for (Tier& tier : tiers_) {
    if (tier.name() == name) {
      return &tier;
    }
    names.push_back(quote(tier.name()));
  }
  return invalid("there is no tier {} on this server, which has {}", quote(name),
                 fmt::join(names, ", "));
}

Task<Result<>> Tiers::update_globals(Tier& tier) {
  if (tier.has_directory()) {
    co_return Result<>();
  }

  // A shared database posts a notice. In another, only this server can have changed anything.
  const Result<bool> was_behind = co_await copy_globals(first().kv(), tier.kv());
  if (was_behind.value_or(!tier.kv().is_shared())) {
    tier.rescan();
  }
  LEVEE_CO_TRY(was_behind);
  co_return Result<>();
}

Task<Result<>> Tiers::spread_globals() {
  Result<> outcome;
  for (Tier& tier : tiers_) {
    if (const Result<> updated = co_await update_globals(tier); !updated) {
      outcome = fail(Code::kUnknown, "the change was made, but has yet to reach tier {}: {}",
                     quote(tier.name()), updated.error().message);
    }
  }
  co_return outcome;
}

Task<> Tiers::follow_globals(Tier& tier) {
  while (!stop_token().stop_requested()) {
    std::ignore = co_await update_globals(tier);
    co_await clock_.sleep(kGlobalsInterval, stop_token());
  }
}

// An account's own record is made again from the directory, which its tier's rounds can't read.
Task<> Tiers::restore_accounts(Tier& tier) {
  while (!stop_token().stop_requested()) {
    for (const std::string& account : std::set(tier.unreadable_accounts())) {
      std::optional<AccountRecord> implied;
      const Result<> read = co_await first().kv().read([&](kv::Reader& directory) {
        implied = implied_record(directory, tier.name(), account);
      });
      if (read) {
        std::ignore =
            co_await tier.submit([&](Books& books) { restore_account(books, account, implied); });
      }
    }
    co_await clock_.sleep(kRestoreInterval, stop_token());
  }
}

}  // namespace levee::queue
