#include "queue/service.h"

#include "base/text.h"
#include "queue/directory/globals.h"
#include "queue/merge/merger.h"
#include "queue/operations/redrive.h"
#include "queue/routing/batch.h"
#include "queue/routing/poll.h"
#include "queue/shards/rebalancer.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

template <class Item>
Result<> check_batch(const std::vector<Item>& items) {
  LEVEE_TRY(check_range("the number of jobs", std::ssize(items), 0, kMaxBatch));

  for (std::size_t index = 0; index < items.size(); ++index) {
    if (const Result<> checked = check(items[index]); !checked) {
      return invalid("jobs[{}]: {}", index, checked.error().message);
    }
  }
  return {};
}

template <class Settings>
Result<> apply_edit(const Edit<Settings>& edit, Settings& settings) {
  Settings edited = settings;
  LEVEE_TRY(edit(edited));
  LEVEE_TRY(check(edited));
  settings = edited;
  return {};
}

template <class Settings>
Result<> edit_record(RoundState& round, const std::string& key, const Edit<Settings>& edit) {
  // What is open was opened under the old settings.
  round.save();

  auto settings = kv::load<Settings>(round.transaction(), key);
  LEVEE_TRY(apply_edit(edit, settings));
  kv::store(round.transaction(), key, settings);
  return {};
}

// An account that the directory has located, and described if it is in the directory's database.
struct LocatedAccount {
  Account account;
  bool is_described = false;
};

LocatedAccount describe_if_here(kv::Reader& directory, Account account, Time now) {
  try {
    const bool is_here = serves(directory, account.id, /*has_directory=*/true);
    if (is_here) {
      describe_account(directory, account, now);
    }
    return {std::move(account), is_here};
  } catch (const kv::Damage&) {
    return {std::move(account)};  // Asking its tier has it repaired.
  }
}

}  // namespace

struct Service::Parts {
  Parts(Service& service, const Databases& databases, const Options& options, Loop& home,
        Scope& scope, Clock& clock, Metrics& metrics, std::uint64_t seed)
      : tiers(databases, options, home, scope, clock, metrics, seed),
        mover(tiers, metrics),
        merger(service, router) {}

  Tiers tiers;
  Mover mover;
  AccountRouter router{tiers, mover};
  Rebalancer rebalancer{tiers, mover};
  ShardAdmin shards{tiers, mover, rebalancer};
  Merger merger;
};

Service::Service(const Databases& databases, const Options& options, Loop& home, Scope& scope,
                 Clock& clock, Metrics& metrics, std::uint64_t seed)
    : home_(home),
      clock_(clock),
      parts_(
          std::make_unique<Parts>(*this, databases, options, home, scope, clock, metrics, seed)) {}

Service::~Service() = default;

ShardAdmin& Service::shards() {
  return parts_->shards;
}

template <class T>
Task<Result<T>> Service::write(const std::string& account, std::function<Result<T>(RoundState&)> step) {
  Result<T> result;
  LEVEE_CO_TRY(co_await run_on(
      home_, parts_->router.write(account, [&](RoundState& round) { result = step(round); })));
  co_return result;
}

template <class T>
Task<Result<T>> Service::read(const std::string& account,
                              std::function<Result<T>(kv::Reader&)> query) {
  Result<T> result;
  LEVEE_CO_TRY(co_await run_on(
      home_, parts_->router.read(account, [&](kv::Reader& reader) { result = query(reader); })));
  co_return result;
}

Task<Result<std::vector<Result<Enqueued>>>> Service::enqueue(std::vector<NewJob> jobs) {
  LEVEE_CO_TRY(check_batch(jobs));
  co_return co_await run_on(home_, write_batch(parts_->router, jobs));
}

Task<Result<std::vector<Job>>> Service::lease(LeaseRequest request, std::stop_token stop) {
  LEVEE_CO_TRY(check(request));

  std::vector<std::string>& functions = request.functions;
  std::ranges::sort(functions);
  functions.erase(std::ranges::unique(functions).begin(), functions.end());

  std::vector<Job> jobs =
      LEVEE_CO_TRY(co_await run_on(home_, poll(parts_->tiers, std::move(request), stop)));
  if (stop.stop_requested()) {
    co_await release_unsent(std::exchange(jobs, {}));
  }
  co_return jobs;
}

Task<> Service::release_unsent(std::vector<Job> jobs) {
  std::vector<Report> releases;
  releases.reserve(jobs.size());
  for (Job& job : jobs) {
    releases.push_back({std::move(job.lease), Release{}});
  }

  // If this fails, the leases expire.
  std::ignore = co_await report(std::move(releases));
}

Task<Result<std::vector<Result<>>>> Service::report(std::vector<Report> reports) {
  LEVEE_CO_TRY(check_batch(reports));

  std::vector<ParsedReport> parsed;
  parsed.reserve(reports.size());
  for (Report& each : reports) {
    Result<LeaseToken> token = LeaseToken::parse(each.lease);
    if (!token) {
      co_return invalid("jobs[{}]: {}", parsed.size(), token.error().message);
    }
    parsed.push_back({std::move(*token), std::move(each.action)});
  }
  co_return co_await run_on(home_, write_batch(parts_->router, parsed));
}

Task<Result<Job>> Service::cancel(JobName name) {
  LEVEE_CO_TRY(check(name));
  co_return co_await write<Job>(name.account,
                                [&](RoundState& round) { return cancel_job(round, name); });
}

Task<Result<std::int64_t>> Service::redrive(RedriveRequest request) {
  LEVEE_CO_TRY(check_name("account", request.account));
  LEVEE_CO_TRY(check(request.filter));
  LEVEE_CO_TRY(check_range("the number of ids", std::ssize(request.ids), 0, kMaxBatch));
  for (const std::string& id : request.ids) {
    LEVEE_CO_TRY(check_name("ids", id));
  }

  RedriveProgress progress;
  while (!progress.is_done) {
    Result<RedriveProgress> further = co_await write<RedriveProgress>(
        request.account, [&](RoundState& round) { return continue_redrive(round, request, progress); });
    if (!further) {
      const Code code = progress.revived > 0 ? Code::kUnknown : further.error().code;
      co_return fail(code, "{}, after {} jobs were redriven", further.error().message,
                     progress.revived);
    }
    progress = std::move(*further);
  }
  co_return progress.revived;
}

Task<Result<std::int64_t>> Service::send_everything(SendBatch send, std::stop_token stop) {
  return run_on(home_, parts_->merger.send_everything(std::move(send), std::move(stop)));
}

Task<Result<>> Service::merge(std::string_view batch) {
  return run_on(home_, parts_->merger.receive(batch));
}

Task<Result<Job>> Service::job(JobName name) {
  LEVEE_CO_TRY(check(name));
  co_return co_await read<Job>(
      name.account, [&](kv::Reader& reader) { return read_job(reader, name, clock_.now()); });
}

Task<Result<Page<Job>>> Service::jobs(JobQuery query) {
  LEVEE_CO_TRY(check_name("account", query.account));
  LEVEE_CO_TRY(check(query.filter));
  co_return co_await read<Page<Job>>(
      query.account, [&](kv::Reader& reader) { return read_jobs(reader, query, clock_.now()); });
}

Task<Result<>> Service::describe_elsewhere(Account& account) {
  return read<void>(account.id, [this, &account](kv::Reader& reader) {
    describe_account(reader, account, clock_.now());
    return Result<>();
  });
}

Task<Result<Account>> Service::account(std::string id) {
  LEVEE_CO_TRY(check_name("account", id));

  Tiers& tiers = parts_->tiers;
  LocatedAccount found =
      LEVEE_CO_TRY(co_await read_from<LocatedAccount>(tiers.default_tier(), [&](kv::Reader& reader) {
        return describe_if_here(reader, locate_account(reader, id, tiers.options().shard_capacity),
                     clock_.now());
      }));

  if (!found.is_described) {
    LEVEE_CO_TRY(co_await describe_elsewhere(found.account));
  }
  co_return std::move(found.account);
}

Task<Result<Page<Account>>> Service::accounts(AccountQuery query) {
  const auto locate = [&](kv::Reader& directory) -> Result<Page<LocatedAccount>> {
    Page<Account> located = LEVEE_TRY(locate_accounts(directory, query));
    Page<LocatedAccount> described{.cursor = std::move(located.cursor)};
    for (Account& account : located.items) {
      described.items.push_back(describe_if_here(directory, std::move(account), clock_.now()));
    }
    return described;
  };
  Page<LocatedAccount> found =
      LEVEE_CO_TRY(co_await read_from<Page<LocatedAccount>>(parts_->tiers.default_tier(), locate));

  Page<Account> page{.cursor = std::move(found.cursor)};
  for (LocatedAccount& each : found.items) {
    if (!each.is_described) {
      LEVEE_CO_TRY(co_await describe_elsewhere(each.account));
    }
    if (!query.only_with_dead_jobs || each.account.counts.dead > 0) {
      page.items.push_back(std::move(each.account));
    }
  }
  co_return page;
}

Task<Result<EnvironmentSettings>> Service::environment(std::string account,
                                                       std::string environment) {
  LEVEE_CO_TRY(check_name("account", account));
  LEVEE_CO_TRY(check_name("environment", environment));
  co_return co_await read<EnvironmentSettings>(account, [&](kv::Reader& reader) {
    return kv::load<EnvironmentSettings>(reader, keys::environment_settings(account, environment));
  });
}

Task<Result<FunctionSettings>> Service::function(FunctionPath path) {
  LEVEE_CO_TRY(check(path));
  co_return co_await read<FunctionSettings>(
      path.account, [&](kv::Reader& reader) { return read_function_settings(reader, path); });
}

Task<Result<FunctionDefaults>> Service::defaults(std::string function) {
  LEVEE_CO_TRY(check_name("function", function));
  co_return co_await read_from<FunctionDefaults>(parts_->tiers.default_tier(), [&](kv::Reader& reader) {
    return kv::load<FunctionDefaults>(reader, keys::defaults(function));
  });
}

Task<Result<>> Service::update_account(std::string id, Edit<AccountSettings> edit,
                                       std::optional<std::string> tier) {
  LEVEE_CO_TRY(check_name("account", id));

  if (tier) {
    // An edit that will be refused must not begin a move.
    AccountSettings trial;
    LEVEE_CO_TRY(apply_edit(edit, trial));
    LEVEE_CO_TRY(co_await shards().move_to_tier(id, *tier));
  }

  const Result<> edited = co_await write<void>(id, [&](RoundState& round) -> Result<> {
    // Opening an account creates it, which an edit that is refused must not.
    AccountSettings settings = round.record_of(id).settings;
    LEVEE_TRY(apply_edit(edit, settings));

    round.save();
    round.account(id).record.settings = settings;
    return {};
  });

  if (tier && !edited) {
    co_return fail(Code::kUnknown, "the tier was changed, but then {}", edited.error().message);
  }
  co_return edited;
}

Task<Result<>> Service::update_environment(std::string account, std::string environment,
                                           Edit<EnvironmentSettings> edit) {
  LEVEE_CO_TRY(check_name("account", account));
  LEVEE_CO_TRY(check_name("environment", environment));
  co_return co_await write<void>(account, [&](RoundState& round) -> Result<> {
    LEVEE_TRY(edit_record(round, keys::environment_settings(account, environment), edit));
    round.account(account);
    return {};
  });
}

Task<Result<>> Service::update_function(FunctionPath path, Edit<FunctionSettings> edit) {
  LEVEE_CO_TRY(check(path));
  co_return co_await write<void>(path.account, [&](RoundState& round) -> Result<> {
    LEVEE_TRY(edit_record(round, keys::function_settings(path), edit));
    round.announce(path);
    return {};
  });
}

Task<Result<>> Service::update_defaults(std::string function, Edit<FunctionDefaults> edit) {
  LEVEE_CO_TRY(check_name("function", function));

  const auto step = [&](RoundState& round) -> Result<> {
    LEVEE_TRY(edit_record(round, keys::defaults(function), edit));
    note_changed_globals(round.transaction());
    round.announce_all();
    return {};
  };
  LEVEE_CO_TRY(co_await run_on(home_, write_to<void>(parts_->tiers.default_tier(), step)));
  co_return co_await run_on(home_, parts_->tiers.propagate_globals());
}

}  // namespace levee::queue
