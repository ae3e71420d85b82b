#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/jobs/bulk_cancel.h"
#include "cli/jobs/one_job.h"
#include "cli/output/print.h"
#include "cli/request/accounts.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/jobs.pb.h"
#include "queue/job.h"

namespace levee::cli {
namespace {

constexpr std::int64_t kDefaultJobsListed = 100;

void print_job_row(const v1::Job& job, bool names_account) {
  const std::string state =
      wire::json_name(*v1::JobState_descriptor()->FindValueByNumber(job.state()));
  const std::string run_at = format_time(wire::to_time("run_at", job.run_at()).value_or(Time()));
  const std::string key = job.has_key() ? " key " + job.key() : "";
  const std::string account = names_account ? "  account " + job.account() : "";
  const std::string error = job.has_last_error() ? "  " + quote(job.last_error()) : "";

  fmt::print("{}\n", printable(fmt::format("{}  {:9}  {}  attempt {}/{}  {}/{}{}{}", job.id(),
                                           state, run_at, job.attempt(), job.max_attempts(),
                                           job.environment(), job.function(), key, account)) +
                         error);
}

void print_redrive_preview(const v1::RedriveJobsResponse& preview) {
  fmt::print("{} would be redriven\n", preview.matched());
  if (preview.matched() > 0) {
    const Time died_before = wire::to_time("died_before", preview.died_before()).value_or(Time());
    fmt::print(
        "to redrive those and no others, replace --dry-run with --limit {} --died-before {}\n",
        preview.matched(), format_time(died_before));
  }
}

// Whether the account's counts allow for jobs that the request would list.
bool may_have_jobs(const v1::Account& account, const v1::ListJobsRequest& request) {
  const v1::Account::Counts& counts = account.counts();
  switch (request.state()) {
    case v1::JOB_STATE_COMPLETED:
    case v1::JOB_STATE_CANCELLED:
      return true;
    case v1::JOB_STATE_DEAD:
      return counts.dead() > 0;
    default:
      return counts.scheduled() + counts.ready() + counts.blocked() + counts.leased() +
                 counts.dead() >
             0;
  }
}

struct JobsOptions {
  Flags flags() {
    return Flags{
               {"ID", &id, "One job; without it, all that match"},
               {"--account", &account, "Whose jobs; without it, every account's are listed"},
               {"--state", &state,
                "scheduled, ready, blocked, leased, dead, completed or cancelled"},
               {"--environment", &environment, "Only in this environment"},
               {"--function", &function, "Only of this function"},
               {"--key", &key, "Only with this key"},
               {"--limit", &limit, "List (100 by default), cancel or redrive at most this many"},
               {"--cancel", &cancel, "Cancel the job ID, or all that match; a dead one is removed"},
               {.name = "--redrive",
                .target = &redrive,
                .help = "Run the dead jobs again",
                .excludes = "--cancel"},
               {"--died-before", &died_before, "Redrive only the jobs that died before this time"},
               {"--dry-run", &dry_run, "With --cancel or --redrive: only count the jobs"},
           } +
           one_job.flags() + bulk_cancel.flags() + target.flags();
  }

  Result<> run() const {
    const bool cancels_in_bulk = cancel && !id;
    LEVEE_TRY(bulk_cancel.check(cancels_in_bulk, state || environment || function || key));
    LEVEE_TRY(one_job.check(/*may_be_given=*/id && !cancel && !redrive));
    if (died_before && !redrive) {
      return invalid("--died-before goes with --redrive");
    }
    if (dry_run && !redrive && !cancels_in_bulk) {
      return invalid("--dry-run goes with --redrive, or with --cancel in place of the ID of a job");
    }
    if (redrive && state.value_or("dead") != "dead") {
      return invalid("--redrive runs only dead jobs, so --state can't be {}", quote(*state));
    }
    LEVEE_TRY(
        check_range("--limit", limit.value_or(1), 1, std::numeric_limits<std::int32_t>::max()));

    const auto client = LEVEE_TRY(target.connect());
    if (redrive) {
      return redrive_jobs(*client);
    }
    if (id) {
      return show_job(*client);
    }
    return cancel ? cancel_jobs(*client) : list_jobs(*client);
  }

  Result<> show_job(client::Client& client) const {
    const std::optional<std::string> whose = LEVEE_TRY(one_account(client));
    v1::GetJobRequest name;
    LEVEE_TRY(set_fields(name, {{"account", whose}, {"id", id}}));

    const Result<v1::Job> job = cancel ? cancel_one_job(client, name) : one_job.get(client, name);
    if (!job) {
      if (job.error().code == Code::kNotFound) {
        warn_if_unknown(client, name.account());
      }
      return Failure(job.error());
    }

    if (target.json) {
      print_json(*job);
    } else {
      print_job_row(*job, /*names_account=*/false);
      print_job_details(*job);
    }
    return one_job.check_outcome(*job);
  }

  Result<> cancel_jobs(client::Client& client) const {
    v1::CancelJobsRequest request;
    LEVEE_TRY(set_filter(request, LEVEE_TRY(one_account(client))));
    LEVEE_TRY(set_fields(request, {{"state", state}}));
    request.set_dry_run(dry_run);
    if (limit) {
      request.set_limit(*limit);
    }
    return bulk_cancel.run(client, request, target.json);
  }

  Result<> list_jobs(client::Client& client) const {
    v1::ListJobsRequest request;
    LEVEE_TRY(set_filter(request, account));
    LEVEE_TRY(set_fields(request, {{"state", state}}));

    v1::ListJobsResponse all;
    bool is_whole = true;
    if (account) {
      is_whole = LEVEE_TRY(add_jobs(client, request, all));
    } else {
      LEVEE_TRY(for_each_account(client, {}, [&](const v1::Account& each) -> Result<bool> {
        if (may_have_jobs(each, request)) {
          request.set_account(each.id());
          is_whole = LEVEE_TRY(add_jobs(client, request, all));
        }
        return is_whole;
      }));
    }

    if (target.json) {
      print_json(all);
    } else {
      for (const v1::Job& job : all.jobs()) {
        print_job_row(job, /*names_account=*/!account);
      }
    }

    if (!is_whole) {
      fmt::print(stderr, "levee: there may be more than these {}; raise --limit{}\n", most_listed(),
                 account ? "" : ", or give --account");
    } else if (account && all.jobs().empty()) {
      warn_if_unknown(client, *account);
    }
    return {};
  }

  std::int64_t most_listed() const { return limit.value_or(kDefaultJobsListed); }

  // Adds one account's jobs to `all`. Returns false if --limit may have left some out.
  Result<bool> add_jobs(client::Client& client, v1::ListJobsRequest request,
                        v1::ListJobsResponse& all) const {
    while (all.jobs_size() < most_listed()) {
      request.set_limit(std::min<std::int64_t>(most_listed() - all.jobs_size(), queue::kMaxBatch));
      const auto page = LEVEE_TRY(client.call<v1::ListJobsResponse>(request));
      all.mutable_jobs()->MergeFrom(page.jobs());

      if (page.cursor().empty()) {
        return true;
      }
      request.set_cursor(page.cursor());
    }
    return false;
  }

  Result<> redrive_jobs(client::Client& client) const {
    v1::RedriveJobsRequest request;
    LEVEE_TRY(set_filter(request, LEVEE_TRY(one_account(client))));
    LEVEE_TRY(set_fields(request, {{"ids", id}, {"died_before", died_before}}));
    request.set_dry_run(dry_run);
    if (limit) {
      request.set_limit(*limit);
    }

    const auto response = LEVEE_TRY(client.call<v1::RedriveJobsResponse>(request));
    if (target.json) {
      print_json(response);
    } else if (dry_run) {
      print_redrive_preview(response);
    } else {
      fmt::print("{} redriven\n", response.redriven());
    }
    if (response.redriven() == 0 && response.matched() == 0) {
      warn_if_unknown(client, request.account());
    }
    return {};
  }

  // Job IDs are unique only within an account, and a redrive of all accounts is too much to imply.
  Result<std::string> one_account(client::Client& client) const {
    return account ? Result<std::string>(*account) : implied_account(client);
  }

  Result<> set_filter(wire::Proto& request, const std::optional<std::string>& whose) const {
    return set_fields(
        request,
        {{"account", whose}, {"environment", environment}, {"function", function}, {"key", key}});
  }

  Target target;
  std::optional<std::string> id;
  std::optional<std::string> account;
  std::optional<std::string> state;
  std::optional<std::string> environment;
  std::optional<std::string> function;
  std::optional<std::string> key;
  std::optional<std::int64_t> limit;
  std::optional<std::string> died_before;
  bool dry_run = false;
  bool cancel = false;
  bool redrive = false;
  OneJob one_job;
  BulkCancel bulk_cancel;
};

}  // namespace

Command jobs_command() {
  return make_command<JobsOptions>("jobs", "List, show, change, cancel or redrive jobs");
}

}  // namespace levee::cli
