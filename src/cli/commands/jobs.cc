#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/jobs/bulk_cancel.h"
#include "cli/jobs/one_job.h"
#include "cli/output/print.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/jobs.pb.h"
#include "queue/job.h"

namespace levee::cli {
namespace {

void print_job_row(const v1::Job& job) {
  const std::string state =
      wire::json_name(*v1::JobState_descriptor()->FindValueByNumber(job.state()));
  const std::string run_at = format_time(wire::to_time("run_at", job.run_at()).value_or(Time()));
  const std::string key = job.has_key() ? " key " + job.key() : "";
  const std::string error = job.has_last_error() ? "  " + quote(job.last_error()) : "";

  fmt::print("{}\n", printable(fmt::format("{}  {:9}  {}  attempt {}/{}  {}/{}{}", job.id(), state,
                                           run_at, job.attempt(), job.max_attempts(),
                                           job.environment(), job.function(), key)) +
                         error);
}

struct JobsOptions {
  Flags flags() {
    return Flags{
               {"ID", &id, "One job; without it, all that match"},
               {"--account", &account, "Whose jobs (default)"},
               {"--state", &state,
                "scheduled, ready, blocked, leased, dead, completed or cancelled"},
               {"--environment", &environment, "Only in this environment"},
               {"--function", &function, "Only of this function"},
               {"--key", &key, "Only with this key"},
               {"--limit", &limit, "List at most this many"},
               {"--cancel", &cancel, "Cancel the job ID, or all that match; a dead one is removed"},
               {.name = "--redrive",
                .target = &redrive,
                .help = "Run the dead jobs again",
                .excludes = "--cancel"},
           } +
           one_job.flags() + bulk_cancel.flags() + target.flags();
  }

  Result<> run() const {
    const bool cancels_in_bulk = cancel && !id;
    LEVEE_TRY(bulk_cancel.check(cancels_in_bulk, state || environment || function || key));
    LEVEE_TRY(one_job.check(/*may_be_given=*/id && !cancel && !redrive));
    LEVEE_TRY(check_range("--limit", limit, 1, std::numeric_limits<std::int32_t>::max()));

    if (redrive) {
      return redrive_jobs();
    }
    if (!id && !cancel) {
      return list_jobs();
    }
    const auto client = LEVEE_TRY(target.connect());
    return id ? show_job(*client) : cancel_jobs(*client);
  }

  Result<> show_job(client::Client& client) const {
    v1::GetJobRequest name;
    LEVEE_TRY(set_fields(name, {{"account", account}, {"id", id}}));

    const v1::Job job =
        LEVEE_TRY(cancel ? cancel_one_job(client, name) : one_job.get(client, name));
    if (target.json) {
      print_json(job);
    } else {
      print_job_row(job);
      print_job_details(job);
    }
    return one_job.check_outcome(job);
  }

  Result<> cancel_jobs(client::Client& client) const {
    v1::CancelJobsRequest request;
    LEVEE_TRY(set_filter(request));
    LEVEE_TRY(set_fields(request, {{"state", state}}));
    return bulk_cancel.run(client, request, target.json);
  }

  Result<> list_jobs() const {
    v1::ListJobsRequest request;
    LEVEE_TRY(set_filter(request));
    LEVEE_TRY(set_fields(request, {{"state", state}}));
    const auto client = LEVEE_TRY(target.connect());

    v1::ListJobsResponse all;
    do {
      request.set_limit(std::min<std::int64_t>(limit - all.jobs_size(), queue::kMaxBatch));
      const auto page = LEVEE_TRY(client->call<v1::ListJobsResponse>(request));
      all.mutable_jobs()->MergeFrom(page.jobs());
      request.set_cursor(page.cursor());
    } while (!request.cursor().empty() && all.jobs_size() < limit);

    if (target.json) {
      print_json(all);
    } else {
      std::ranges::for_each(all.jobs(), print_job_row);
    }
    if (!request.cursor().empty()) {
      fmt::print(stderr, "levee: there may be more than these {}; raise --limit\n", limit);
    }
    return {};
  }

  Result<> redrive_jobs() const {
    v1::RedriveJobsRequest request;
    LEVEE_TRY(set_filter(request));
    LEVEE_TRY(set_fields(request, {{"ids", id}}));

    const auto response = LEVEE_TRY(target.call<v1::RedriveJobsResponse>(request));
    if (target.json) {
      print_json(response);
    } else {
      fmt::print("{} redriven\n", response.redriven());
    }
    return {};
  }

  Result<> set_filter(wire::Proto& request) const {
    return set_fields(
        request,
        {{"account", account}, {"environment", environment}, {"function", function}, {"key", key}});
  }

  Target target;
  std::optional<std::string> id;
  std::optional<std::string> account{queue::kDefaultName};
  std::optional<std::string> state;
  std::optional<std::string> environment;
  std::optional<std::string> function;
  std::optional<std::string> key;
  std::int64_t limit = 100;
  bool cancel = false;
  bool redrive = false;
  OneJob one_job;
  BulkCancel bulk_cancel;
};

}  // namespace

Command jobs_command() {
  return make_command<JobsOptions>("jobs", "List, show, cancel or redrive an account's jobs");
}

}  // namespace levee::cli
