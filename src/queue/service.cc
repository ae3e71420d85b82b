#include "queue/service.h"

#include "base/text.h"
#include "queue/dependency_order.h"
#include "queue/erasure/account_eraser.h"
#include "queue/merge/merger.h"
#include "queue/operations/cancel.h"
#include "queue/operations/edit.h"
#include "queue/operations/redrive.h"
#include "queue/routing/account_polls.h"
#include "queue/routing/account_reads.h"
#include "queue/routing/backlog_survey.h"
#include "queue/routing/batch_router.h"
#include "queue/routing/bulk_cancel.h"
#include "queue/routing/function_census.h"
#include "queue/routing/job_waits.h"
#include "queue/routing/peer_calls.h"
#include "queue/routing/poll.h"
#include "queue/routing/settings_edits.h"
#include "queue/schedules/schedules.h"
#include "queue/shards/rebalancer.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

void sort_distinct(std::vector<std::string>& names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
}

}  // namespace

struct Service::Parts {
  Parts(const Databases& databases, const Options& options, Loop& home, Scope& scope, Clock& clock,
        Metrics& metrics, std::uint64_t seed)
      : tiers(databases, options, home, scope, clock, metrics, seed), mover(tiers, metrics) {}

  Tiers tiers;
  Mover mover;
  AccountRouter router{tiers, mover};
  AccountPolls account_polls{router};
  Servers servers{tiers};
  BatchRouter batch_router{router, servers};
  Rebalancer rebalancer{tiers, mover};
  ShardAdmin shards{tiers, mover, rebalancer};
  Merger merger{router};
  AccountEraser eraser{router};
  FunctionCensus census{router};
  BacklogSurvey backlog_survey{router};
};

Service::Service(const Databases& databases, const Options& options, Loop& home, Scope& scope,
                 Clock& clock, Metrics& metrics, std::uint64_t seed)
    : home_(home),
      clock_(clock),
      parts_(std::make_unique<Parts>(databases, options, home, scope, clock, metrics, seed)) {}

Service::~Service() = default;

ShardAdmin& Service::shards() {
  return parts_->shards;
}

void Service::join(Peers& peers, std::string own_address) {
  parts_->tiers.spawn(parts_->servers.join(peers, std::move(own_address)));
}

Task<> Service::leave() {
  return run_on(home_, parts_->servers.leave());
}

Task<Result<std::string>> Service::answer_peer(std::string request, std::stop_token stop) {
  return run_on(
      home_, answer_call(parts_->tiers, parts_->batch_router, std::move(request), std::move(stop)));
}

Task<Result<std::vector<Result<Enqueued>>>> Service::enqueue(std::vector<NewJob> jobs) {
  LEVEE_CO_TRY(check_batch(jobs));
  const std::vector<std::size_t> order = LEVEE_CO_TRY(sort_by_dependencies(jobs));

  std::vector<Result<Enqueued>> results =
      LEVEE_CO_TRY(co_await run_on(home_, parts_->batch_router.enqueue(std::move(jobs))));
  if (order.empty()) {
    co_return results;
  }

  std::vector<Result<Enqueued>> in_callers_order(results.size());
  for (std::size_t index = 0; index < order.size(); ++index) {
    in_callers_order[order[index]] = std::move(results[index]);
  }
  co_return in_callers_order;
}

Task<Result<std::vector<Job>>> Service::lease(LeaseRequest request, std::stop_token stop) {
  LEVEE_CO_TRY(check(request));
  sort_distinct(request.functions);

  std::vector<Job> jobs = LEVEE_CO_TRY(
      co_await run_on(home_, poll(parts_->tiers, parts_->servers, std::move(request), stop)));
  if (stop.stop_requested()) {
    co_await release_unsent(std::exchange(jobs, {}));
  }
  co_return jobs;
}

Task<Result<std::vector<Job>>> Service::lease_from(std::string account, LeaseRequest request,
                                                   std::stop_token stop) {
  LEVEE_CO_TRY(check_name("account", account));
  LEVEE_CO_TRY(check(request));
  sort_distinct(request.functions);

  std::vector<Job> jobs = LEVEE_CO_TRY(co_await run_on(
      home_, parts_->account_polls.poll(std::move(account), std::move(request), stop)));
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
  co_return co_await run_on(home_, parts_->batch_router.report(std::move(parsed)));
}

Task<Result<Job>> Service::cancel(JobName name) {
  LEVEE_CO_TRY(check(name));
  co_return co_await write_for<Job>(parts_->router, name.account,
                                    [&](RoundState& round) { return cancel_job(round, name); });
}

Task<Result<Job>> Service::edit(JobName name, JobEdit edit) {
  LEVEE_CO_TRY(check(name));
  LEVEE_CO_TRY(check(edit));
  const StepOrigin origin{name.account, edit.payload ? edit.payload->bytes.size() : 0};
  co_return co_await write_for<Job>(
      parts_->router, name.account, [&](RoundState& round) { return edit_job(round, name, edit); },
      origin);
}

Task<Result<std::int64_t>> Service::cancel_many(CancelRequest request, std::stop_token stop) {
  return run_on(home_, cancel_in_steps(parts_->router, std::move(request), std::move(stop)));
}

Task<Result<CancelPreview>> Service::preview_cancel(CancelRequest request, std::stop_token stop) {
  return queue::preview_cancel(parts_->router, std::move(request), std::move(stop));
}

Task<Result<Schedule>> Service::put_schedule(ScheduleName name, ScheduleSettings settings) {
  if (settings.job.path.account.empty()) {
    settings.job.path.account = name.account;
  }
  LEVEE_CO_TRY(check(name, settings));
  const StepOrigin origin{name.account, settings.job.variable_bytes()};
  co_return co_await write_for<Schedule>(
      parts_->router, name.account,
      [&](RoundState& round) { return queue::put_schedule(round, name, settings); }, origin);
}

Task<Result<>> Service::delete_schedule(ScheduleName name) {
  LEVEE_CO_TRY(check(JobName{name.account, name.id}));
  co_return co_await write_for<void>(parts_->router, name.account, [&](RoundState& round) {
    return queue::delete_schedule(round, name);
  });
}

Task<Result<Schedule>> Service::schedule(ScheduleName name, std::optional<Time> from) {
  LEVEE_CO_TRY(check(JobName{name.account, name.id}));
  co_return co_await read_for<Schedule>(parts_->router, name.account, [&](kv::Reader& reader) {
    return read_schedule(reader, name, from.value_or(clock_.now()));
  });
}

Task<Result<Page<Schedule>>> Service::schedules(ScheduleQuery query) {
  LEVEE_CO_TRY(check_name("account", query.account));
  co_return co_await read_for<Page<Schedule>>(
      parts_->router, query.account,
      [&](kv::Reader& reader) { return read_schedules(reader, query, clock_.now()); });
}

Task<Result<std::int64_t>> Service::redrive(RedriveRequest request) {
  LEVEE_CO_TRY(check_name("account", request.account));
  LEVEE_CO_TRY(check(request.filter));
  LEVEE_CO_TRY(check_range("the number of ids", std::ssize(request.ids), 0, kMaxBatch));
  for (const std::string& id : request.ids) {
    LEVEE_CO_TRY(check_name("ids", id));
  }
  if (request.limit && *request.limit < 1) {
    co_return invalid("limit must be at least 1, got {}", *request.limit);
  }

  RedriveProgress progress;
  while (!progress.is_done) {
    Result<RedriveProgress> further = co_await write_for<RedriveProgress>(
        parts_->router, request.account,
        [&](RoundState& round) { return continue_redrive(round, request, progress); });
    if (!further && request.is_dry_run) {
      co_return fail(Code::kUnavailable, "{}", further.error().message);
    }
    if (!further) {
      const Code code = progress.revived > 0 ? Code::kUnknown : further.error().code;
      co_return fail(code, "{}, after {} jobs were redriven", further.error().message,
                     progress.revived);
    }
    progress = std::move(*further);
  }
  co_return progress.revived;
}

Task<Result<RedrivePreview>> Service::preview_redrive(RedriveRequest request) {
  request.is_dry_run = true;
  const std::int64_t jobs = LEVEE_CO_TRY(co_await redrive(request));

  // Clients see times in whole milliseconds.
  const Time after_count = std::chrono::ceil<std::chrono::milliseconds>(clock_.now() + Duration(1));
  co_return RedrivePreview{jobs, std::min(after_count, request.died_before.value_or(Time::max()))};
}

Task<Result<ErasedJobs>> Service::erase_account(std::string id) {
  return run_on(home_, parts_->eraser.step(std::move(id)));
}

Task<Result<std::int64_t>> Service::send_everything(SendBatch send, std::stop_token stop) {
  return run_on(home_, parts_->merger.send_everything(std::move(send), std::move(stop)));
}

Task<Result<>> Service::merge(std::string_view batch) {
  return run_on(home_, parts_->merger.receive(batch));
}

Task<Result<Job>> Service::wait_for(JobName name, Duration wait, std::stop_token stop) {
  return run_on(home_, wait_for_job(parts_->router, std::move(name), wait, std::move(stop)));
}

Task<Result<Job>> Service::job(JobName name) {
  LEVEE_CO_TRY(check(name));
  co_return co_await read_for<Job>(parts_->router, name.account, [&](kv::Reader& reader) {
    return read_job(reader, name, clock_.now());
  });
}

Task<Result<Page<Job>>> Service::jobs(JobQuery query) {
  LEVEE_CO_TRY(check_name("account", query.account));
  LEVEE_CO_TRY(check(query.filter));
  co_return co_await read_for<Page<Job>>(parts_->router, query.account, [&](kv::Reader& reader) {
    return read_jobs(reader, query, clock_.now());
  });
}

Task<Result<Account>> Service::account(std::string id) {
  return read_account(parts_->router, std::move(id));
}

Task<Result<bool>> Service::has_account(std::string id) {
  LEVEE_CO_TRY(check_name("account", id));
  co_return co_await read_from<bool>(parts_->tiers.default_tier(), [&](kv::Reader& directory) {
    return directory.get(keys::entry(id)).has_value();
  });
}

Task<Result<Page<Account>>> Service::accounts(AccountQuery query) {
  return read_accounts(parts_->router, std::move(query));
}

Task<Result<Page<FunctionSummary>>> Service::functions(FunctionQuery query) {
  return parts_->census.page(std::move(query));
}

Task<Result<std::shared_ptr<const Backlogs>>> Service::backlogs() {
  return run_on(home_, parts_->backlog_survey.latest());
}

Task<Result<Page<Account>>> Service::accounts_by_backlog(AccountQuery query) {
  LEVEE_CO_TRY(check(query));
  const std::shared_ptr<const Backlogs> ranking = LEVEE_CO_TRY(co_await backlogs());
  co_return co_await read_ranked_accounts(parts_->router, *ranking, query);
}

Task<Result<EnvironmentSettings>> Service::environment(std::string account,
                                                       std::string environment) {
  LEVEE_CO_TRY(check_name("account", account));
  LEVEE_CO_TRY(check_name("environment", environment));
  co_return co_await read_for<EnvironmentSettings>(
      parts_->router, account, [&](kv::Reader& reader) {
        return kv::load<EnvironmentSettings>(reader,
                                             keys::environment_settings(account, environment));
      });
}

Task<Result<FunctionSettings>> Service::function(FunctionPath path) {
  LEVEE_CO_TRY(check(path));
  co_return co_await read_for<FunctionSettings>(
      parts_->router, path.account,
      [&](kv::Reader& reader) { return read_function_settings(reader, path); });
}

Task<Result<FunctionDefaults>> Service::defaults(std::string function) {
  LEVEE_CO_TRY(check_name("function", function));
  co_return co_await read_from<FunctionDefaults>(
      parts_->tiers.default_tier(), [&](kv::Reader& reader) {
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

  const Result<> edited = co_await edit_account(parts_->router, id, std::move(edit));
  if (tier && !edited) {
    co_return fail(Code::kUnknown, "the tier was changed, but then {}", edited.error().message);
  }
  co_return edited;
}

Task<Result<>> Service::update_environment(std::string account, std::string environment,
                                           Edit<EnvironmentSettings> edit) {
  return edit_environment(parts_->router, std::move(account), std::move(environment),
                          std::move(edit));
}

Task<Result<>> Service::update_function(FunctionPath path, Edit<FunctionSettings> edit) {
  return edit_function(parts_->router, std::move(path), std::move(edit));
}

Task<Result<>> Service::update_defaults(std::string function, Edit<FunctionDefaults> edit) {
  return edit_defaults(parts_->router, std::move(function), std::move(edit));
}

}  // namespace levee::queue
