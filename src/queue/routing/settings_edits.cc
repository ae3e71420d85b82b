#include "queue/routing/settings_edits.h"

#include "base/text.h"
#include "queue/directory/globals.h"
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

}  // namespace

Task<Result<>> edit_account(AccountRouter& router, std::string id, Edit<AccountSettings> edit) {
  LEVEE_CO_TRY(check_name("account", id));
  co_return co_await write_for<void>(router, id, [&](RoundState& round) -> Result<> {
    // Opening an account creates it, and a refused edit must not do that.
    AccountSettings settings = round.record_of(id).settings;
    LEVEE_TRY(apply_edit(edit, settings));

    round.save();
    round.account(id).record.settings = settings;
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
    const FunctionSettings was = kv::load<FunctionDefaults>(round.transaction(), key).defaults;
    LEVEE_TRY(edit_record(round, key, edit));
    const FunctionSettings is = kv::load<FunctionDefaults>(round.transaction(), key).defaults;

    // The schedulers know the functions that a pause holds back, but not those that a limit does.
    if (is.limits == was.limits && is.key_limits == was.key_limits) {
      note_changed_globals(round.transaction(), GlobalsChange::kMinor);
      round.announce_defaults();
    } else {
      note_changed_globals(round.transaction(), GlobalsChange::kMajor);
      round.announce_all();
    }
    return {};
  };
  LEVEE_CO_TRY(
      co_await run_on(router.tiers().home(), write_to<void>(router.tiers().default_tier(), step)));
  co_return co_await run_on(router.tiers().home(), router.tiers().propagate_globals());
}

}  // namespace levee::queue
