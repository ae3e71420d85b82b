#include "base/spelling.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/output/units.h"
#include "cli/request/accounts.h"
#include "cli/request/fields.h"
#include "cli/request/settings_patch.h"
#include "cli/request/target.h"
#include "levee/v1/accounts.pb.h"
#include "queue/job.h"

namespace levee::cli {
namespace {

constexpr std::int64_t kDefaultRatePeriodMs = 1000;

void print_function_table(const v1::ListFunctionsResponse& all) {
  constexpr std::string_view kRow = "{:>9}  {:>9}  {:>7}  {:>7}  {:>7}  {:>12}  {}\n";

  fmt::print(kRow, "SCHEDULED", "READY", "BLOCKED", "LEASED", "DEAD", "OLDEST READY", "FUNCTION");
  for (const v1::Function& function : all.functions()) {
    const v1::Account::Counts& counts = function.counts();
    const auto waited = static_cast<double>(function.oldest_ready_ms());
    fmt::print(kRow, counts.scheduled(), counts.ready(), counts.blocked(), counts.leased(),
               counts.dead(), counts.ready() > 0 ? format_ms(waited) : "-",
               printable(function.id()) + (function.paused() ? " (paused)" : ""));
  }
}

void print_setting(std::string_view name, bool is_set, const auto& value) {
  fmt::print("  {:16} {}\n", name, is_set ? fmt::to_string(value) : "none");
}

std::string describe_rate(const v1::RateLimit& rate) {
  return fmt::format("{} in {} ms, {} at once", rate.limit(), rate.period_ms(), rate.burst());
}

// The settings that exist both for one account and for all together.
template <class Settings>
void print_limits(const Settings& settings) {
  print_setting("paused", true, settings.paused());
  print_setting("concurrency", settings.has_concurrency(), settings.concurrency());
  print_setting("rate limit", settings.has_rate_limit(), describe_rate(settings.rate_limit()));
}

void print_settings(const v1::FunctionSettings& settings) {
  print_limits(settings);
  print_setting("key concurrency", settings.has_key_concurrency(), settings.key_concurrency());
  print_setting("key rate limit", settings.has_key_rate_limit(),
                describe_rate(settings.key_rate_limit()));
  print_setting("weight", true, settings.weight());
  print_setting("max attempts", true, settings.max_attempts());
  print_setting("timeout", settings.has_timeout_ms(), fmt::format("{} ms", settings.timeout_ms()));
}

void print_settings(const v1::FunctionDefaults& settings) {
  fmt::print("for all accounts together\n");
  print_limits(settings);
  fmt::print("for each account that has no setting of its own\n");
  print_settings(settings.defaults());
}

Result<v1::ListFunctionsResponse> all_functions(client::Client& client,
                                                const std::optional<std::string>& account) {
  v1::ListFunctionsRequest request;
  request.set_limit(queue::kMaxBatch);
  LEVEE_TRY(set_fields(request, {{"account", account}}));

  v1::ListFunctionsResponse all;
  do {
    const auto page = LEVEE_TRY(client.call<v1::ListFunctionsResponse>(request));
    all.mutable_functions()->MergeFrom(page.functions());
    request.set_cursor(page.cursor());
  } while (!request.cursor().empty());
  return all;
}

// The API takes any name for a function. This keeps a misspelled one from being set up.
Result<> require_function(client::Client& client, const std::string& function,
                          const std::optional<std::string>& account) {
  Result<v1::ListFunctionsResponse> listed = all_functions(client, std::nullopt);
  if (!listed && listed.error().code == Code::kPermissionDenied && account) {
    listed = all_functions(client, account);  // The token may be confined to it.
  }
  const v1::ListFunctionsResponse all = LEVEE_TRY(std::move(listed));

  std::vector<std::string> names;
  names.reserve(all.functions().size());
  for (const v1::Function& each : all.functions()) {
    if (each.id() == function) {
      return {};
    }
    names.push_back(each.id());
  }

  const std::string advice = did_you_mean(function, names);
  return fail(Code::kNotFound,
              "function {} has no jobs and no defaults{} To change it anyway, add --create",
              quote(function), advice.empty() ? "." : advice);
}

struct FunctionsOptions {
  Flags flags() {
    return Flags{
               {"FUNCTION", &function, "Show or change its settings; without it, count jobs"},
               {"--account", &account, "One account's; without it, those of all together"},
               {"--environment", &environment, "That account's environment"},
               {"--concurrency", &concurrency, "Set how many of its jobs may run at once, or none"},
               {"--rate-limit", &rate_limit, "Set how many may start in a period, or none"},
               {"--period-ms", &period_ms, "That period (1000)"},
               {"--burst", &burst, "How many of those may start at once (all)"},
               {"--key-concurrency", &key_concurrency, "Set how many may run for a key, or none"},
               {"--max-attempts", &max_attempts, "Set how often a job is tried, or none"},
               {"--timeout-ms", &timeout_ms, "Set how long an attempt may take, or none"},
               {"--pause", &pause, "Stop leasing its jobs"},
               {.name = "--resume",
                .target = &resume,
                .help = "Lease its jobs again",
                .excludes = "--pause"},
               {"--create", &may_create, "Change it even if it or the account has no jobs"},
           } +
           target.flags();
  }

  bool changes() const {
    return concurrency || rate_limit || key_concurrency || max_attempts || timeout_ms || pause ||
           resume;
  }

  Result<> run() const {
    if ((period_ms || burst) && rate_limit.value_or("none") == "none") {
      return invalid("--period-ms and --burst go with a --rate-limit");
    }
    if (environment && !(account && function)) {
      return invalid("--environment goes with a FUNCTION and --account");
    }
    if (changes() && !function) {
      return invalid("name the FUNCTION to change");
    }

    const auto client = LEVEE_TRY(target.connect());
    if (!function) {
      return list_functions(*client);
    }
    return account ? show(for_one_account(*client)) : show(for_all_accounts(*client));
  }

  Result<> list_functions(client::Client& client) const {
    const v1::ListFunctionsResponse all = LEVEE_TRY(all_functions(client, account));
    target.json ? print_json(all) : print_function_table(all);
    if (account && all.functions().empty()) {
      warn_if_unknown(client, *account);
    }
    return {};
  }

  Result<v1::FunctionDefaults> for_all_accounts(client::Client& client) const {
    if (!changes()) {
      v1::GetFunctionDefaultsRequest request;
      LEVEE_TRY(set_fields(request, {{"function", function}}));
      return client.call<v1::FunctionDefaults>(request);
    }

    v1::UpdateFunctionDefaultsRequest request;
    LEVEE_TRY(set_fields(request, {{"function", function}}));
    LEVEE_TRY(set_limits(*request.mutable_settings()));
    LEVEE_TRY(set_job_settings(*request.mutable_settings()->mutable_defaults()));
    LEVEE_TRY(may_create ? Result<>() : require_function(client, request.function(), account));
    return client.call<v1::FunctionDefaults>(request);
  }

  Result<v1::FunctionSettings> for_one_account(client::Client& client) const {
    if (!changes()) {
      v1::GetFunctionRequest request;
      LEVEE_TRY(set_path(request));
      warn_if_unknown(client, request.account());
      return client.call<v1::FunctionSettings>(request);
    }

    v1::UpdateFunctionRequest request;
    LEVEE_TRY(set_path(request));
    LEVEE_TRY(set_limits(*request.mutable_settings()));
    LEVEE_TRY(set_job_settings(*request.mutable_settings()));
    if (!may_create) {
      LEVEE_TRY(require_account(client, request.account()));
      LEVEE_TRY(require_function(client, request.function(), account));
    }
    return client.call<v1::FunctionSettings>(request);
  }

  Result<> set_path(wire::Proto& request) const {
    return set_fields(request,
                      {{"account", account}, {"environment", environment}, {"function", function}});
  }

  template <class Settings>
  Result<> set_limits(Settings& patch) const {
    if (pause || resume) {
      patch.set_paused(pause);
    }

    if (rate_limit == "none") {
      patch.add_clear("rate_limit");
    } else if (rate_limit) {
      v1::RateLimit& rate = *patch.mutable_rate_limit();
      rate.set_period_ms(kDefaultRatePeriodMs);
      LEVEE_TRY(
          set_fields(rate, {{"limit", rate_limit}, {"period_ms", period_ms}, {"burst", burst}}));
    }
    return set_or_clear(patch, {{"concurrency", concurrency}});
  }

  Result<> set_job_settings(v1::FunctionSettings& patch) const {
    return set_or_clear(patch, {{"key_concurrency", key_concurrency},
                                {"max_attempts", max_attempts},
                                {"timeout_ms", timeout_ms}});
  }

  template <class Settings>
  Result<> show(Result<Settings> found) const {
    const Settings settings = LEVEE_TRY(std::move(found));
    target.json ? print_json(settings) : print_settings(settings);
    return {};
  }

  Target target;
  std::optional<std::string> function;
  std::optional<std::string> account;
  std::optional<std::string> environment;
  std::optional<std::string> concurrency;
  std::optional<std::string> rate_limit;
  std::optional<std::string> period_ms;
  std::optional<std::string> burst;
  std::optional<std::string> key_concurrency;
  std::optional<std::string> max_attempts;
  std::optional<std::string> timeout_ms;
  bool pause = false;
  bool resume = false;
  bool may_create = false;
};

}  // namespace

Command functions_command() {
  return make_command<FunctionsOptions>("functions",
                                        "Count each function's jobs, or set one's limits");
}

}  // namespace levee::cli
