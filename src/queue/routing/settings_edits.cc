#include "queue/routing/settings_edits.h"

#include "base/text.h"
#include "queue/directory/globals.h"
#include "queue/operations/shared_count.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

template <class Settings>
Result<> edit_record(RoundState& round, const std::string& key, const Edit<Settings>& edit) {
  // The open records were opened under the old settings.
  round.save();

  auto settings = kv::load<Settings>(round.transaction(), key);
  LEVEE_TRY(apply_edit(edit, settings));
  kv::store(round.transaction(), key, settings);
  return {};
}

// Wraps an edit, so that it keeps `limited_since` true.
Edit<FunctionDefaults> keeping_limited_since(const Edit<FunctionDefaults>& edit, Time now) {
  return [&edit, now](FunctionDefaults& defaults) -> Result<> {
    const Time since = defaults.shared_limits.concurrency ? defaults.limited_since : now;
    LEVEE_TRY(edit(defaults));
    defaults.limited_since = defaults.shared_limits.concurrency ? since : Time();
    return {};
  };
}

// After a failure, the leases of the function finish the count.
Task<> count_shared_slots(Tiers& tiers, const std::string& function) {
  const auto step = [&](RoundState& round) { return continue_shared_count(round, function); };

  for (CommitLoop& tier : tiers.all()) {
    for (Result<bool> is_done = false; is_done && !*is_done;) {
      is_done = co_await write_to<bool>(tier, step, {.jobs = kMaxBatch});
    }
  }
}

}  // namespace

Task<Result<>> edit_account(AccountRouter& router, std::string id, Edit<AccountSettings> edit) {
  LEVEE_CO_TRY(check_name("account", id));
  co_return co_await write_for<void>(router, id, [&](RoundState& round) -> Result<> {
    // Opening an account creates it, and a refused edit must not do that.
    AccountSettings settings = round.record_of(id).settings;
    LEVEE_TRY(apply_edit(edit, settings));

    round.change_settings(id, settings);
    return {};
  });
}

Task<Result<>> edit_environment(AccountRouter& router, std::string account, std::string environment,
                                Edit<EnvironmentSettings> edit) {
  LEVEE_CO_TRY(check_name("account", account));
  LEVEE_CO_TRY(check_name("environment", environment));
  co_return co_await write_for<void>(router, account, [&](RoundState& round) -> Result<> {
    LEVEE_TRY(edit_record(round, keys::environment_settings(account, environment), edit));
    round.account(account);
    return {};
  });
}

Task<Result<>> edit_function(AccountRouter& router, FunctionPath path,
                             Edit<FunctionSettings> edit) {
  LEVEE_CO_TRY(check(path));
  co_return co_await write_for<void>(router, path.account, [&](RoundState& round) -> Result<> {
    LEVEE_TRY(edit_record(round, keys::function_settings(path), edit));
    round.announce(path);
    return {};
  });
}

Task<Result<>> edit_defaults(AccountRouter& router, std::string function,
                             Edit<FunctionDefaults> edit) {
  LEVEE_CO_TRY(check_name("function", function));

  const auto step = [&](RoundState& round) -> Result<> {
    const std::string key = keys::defaults(function);
    const auto was = kv::load<FunctionDefaults>(round.transaction(), key);
    LEVEE_TRY(edit_record(round, key, keeping_limited_since(edit, round.now())));
    const auto is = kv::load<FunctionDefaults>(round.transaction(), key);

    // The schedulers know the functions that a pause or a shared limit holds back, but not those
    // that their own limits do.
    if (is.defaults.limits == was.defaults.limits &&
        is.defaults.key_limits == was.defaults.key_limits) {
      note_changed_globals(round.transaction(), GlobalsChange::kMinor);
      round.announce_defaults();
    } else {
      note_changed_globals(round.transaction(), GlobalsChange::kMajor);
      round.announce_all();
    }
    return {};
  };

  Tiers& tiers = router.tiers();
  LEVEE_CO_TRY(co_await run_on(tiers.home(), write_to<void>(tiers.default_tier(), step)));
  LEVEE_CO_TRY(co_await run_on(tiers.home(), tiers.propagate_globals()));

  // Even if nothing has changed: this may repeat an edit that cleared a limit and got no further.
  co_await run_on(tiers.home(), count_shared_slots(tiers, function));
  co_return Result<>();
}

}  // namespace levee::queue
