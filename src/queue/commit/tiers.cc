#include "queue/commit/tiers.h"

#include "base/text.h"
#include "queue/directory/globals.h"
#include "queue/repair/repair.h"

namespace levee::queue {
namespace {

// A server that changes the globals copies them to the other tiers. This periodic copy covers one
// that crashed in between.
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
  const CommitLoop::Context context{clock, metrics, options_, waiters_, job_waiters_, load_};
  const std::string default_name(kDefaultName);

  tiers_.emplace_back(default_name, *databases.at(default_name), context, random_());
  for (const auto& [name, kv] : databases) {
    if (name != default_name) {
      tiers_.emplace_back(name, *kv, context, random_());
    }
  }

  for (CommitLoop& tier : tiers_) {
    spawn(tier.run(stop_token()));
    spawn(restore_accounts(tier));
    if (!tier.has_directory()) {
      spawn(follow_globals(tier));
    }
  }
}

Result<CommitLoop*> Tiers::find(std::string_view name) {
  std::vector<std::string> names;
  for (CommitLoop& tier : tiers_) {
    if (tier.name() == name) {
      return &tier;
    }
    names.push_back(quote(tier.name()));
  }
  return invalid("there is no tier {} on this server, which has {}", quote(name),
                 fmt::join(names, ", "));
}

Task<Result<>> Tiers::update_globals(CommitLoop& tier) {
  if (tier.has_directory()) {
    co_return Result<>();
  }

  // A shared database posts a notice. In another, only this server can have changed anything.
  const Result<GlobalsChange> missed = co_await copy_globals(default_tier().kv(), tier.kv());
  bool needs_rescan = missed ? *missed == GlobalsChange::kMajor : !tier.kv().is_shared();
  if (missed && *missed == GlobalsChange::kMinor) {
    needs_rescan = !co_await tier.submit(
        [](RoundState& round) { round.schedulers().resume_all(round.now()); });
  }
  if (needs_rescan) {
    tier.rescan();
  }
  LEVEE_CO_TRY(missed);
  co_return Result<>();
}

Task<Result<>> Tiers::propagate_globals() {
  Result<> outcome;
  for (CommitLoop& tier : tiers_) {
    if (const Result<> updated = co_await update_globals(tier); !updated) {
      outcome = fail(Code::kUnknown, "the change was made, but has yet to reach tier {}: {}",
                     quote(tier.name()), updated.error().message);
    }
  }
  co_return outcome;
}

Task<> Tiers::follow_globals(CommitLoop& tier) {
  while (!stop_token().stop_requested()) {
    std::ignore = co_await update_globals(tier);
    co_await clock_.sleep(kGlobalsInterval, stop_token());
  }
}

// An account's own record is rebuilt from the directory, which its tier's rounds can't read.
Task<> Tiers::restore_accounts(CommitLoop& tier) {
  while (!stop_token().stop_requested()) {
    for (const std::string& account : std::set(tier.unreadable_accounts())) {
      std::optional<AccountRecord> implied;
      const Result<> read = co_await default_tier().kv().read([&](kv::Reader& directory) {
        implied = implied_record(directory, tier.name(), account);
      });
      if (read) {
        std::ignore = co_await tier.submit(
            [&](RoundState& round) { restore_account(round, account, implied); });
      }
    }
    co_await clock_.sleep(kRestoreInterval, stop_token());
  }
}

}  // namespace levee::queue
