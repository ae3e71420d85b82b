#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/jobs.pb.h"
#include "queue/job.h"

namespace levee::cli {
namespace {

constexpr std::int64_t kDefaultJobsListed = 100;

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

void print_redrive_preview(const v1::RedriveJobsResponse& preview) {
  fmt::print("{} would be redriven\n", preview.matched());
  if (preview.matched() > 0) {
    const Time died_before = wire::to_time("died_before", preview.died_before()).value_or(Time());
    fmt::print(
        "to redrive those and no others, replace --dry-run with --limit {} --died-before {}\n",
        preview.matched(), format_time(died_before));
  }
}

struct JobsOptions {
  Flags flags() {
    return Flags{
               {"ID", &id, "One job; without it, all that match"},
               {"--account", &account, "Whose jobs (default)"},
               {"--state", &state, "scheduled, ready, leased, dead, completed or cancelled"},
               {"--environment", &environment, "Only in this environment"},
               {"--function", &function, "Only of this function"},
               {"--key", &key, "Only with this key"},
               {"--limit", &limit, "List at most this many (100), or redrive at most this many"},
               {"--cancel", &cancel, "Cancel the job ID, or remove it if it is dead"},
               {.name = "--redrive",
                .target = &redrive,
                .help = "Run the dead jobs again",
                .excludes = "--cancel"},
               {"--died-before", &died_before, "Redrive only the jobs that died before this time"},
               {"--dry-run", &dry_run, "Only count the jobs that --redrive would run"},
           } +
           target.flags();
  }

  Result<> run() const {
    if (cancel && !id) {
      return invalid("--cancel needs the ID of a job");
    }
    if ((died_before || dry_run) && !redrive) {
      return invalid("--died-before and --dry-run go with --redrive");
    }
    if (redrive && state.value_or("dead") != "dead") {
      return invalid("--redrive runs only dead jobs, so --state can't be {}", quote(*state));
    }
    LEVEE_TRY(
        check_range("--limit", limit.value_or(1), 1, std::numeric_limits<std::int32_t>::max()));

    if (redrive) {
      return redrive_jobs();
    }
    if (id) {
      return cancel ? show_job<v1::CancelJobRequest>() : show_job<v1::GetJobRequest>();
    }
    return list_jobs();
  }

  template <class Request>
  Result<> show_job() const {
    Request request;
    LEVEE_TRY(set_fields(request, {{"account", account}, {"id", id}}));

    const auto job = LEVEE_TRY(target.call<v1::Job>(request));
    if (target.json) {
      print_json(job);
    } else {
      print_job_row(job);
    }
    return {};
  }

  Result<> list_jobs() const {
    v1::ListJobsRequest request;
    LEVEE_TRY(set_filter(request));
    LEVEE_TRY(set_fields(request, {{"state", state}}));
    const auto client = LEVEE_TRY(target.connect());

    const std::int64_t most = limit.value_or(kDefaultJobsListed);
    v1::ListJobsResponse all;
    do {
      request.set_limit(std::min<std::int64_t>(most - all.jobs_size(), queue::kMaxBatch));
      const auto page = LEVEE_TRY(client->call<v1::ListJobsResponse>(request));
      all.mutable_jobs()->MergeFrom(page.jobs());
      request.set_cursor(page.cursor());
    } while (!request.cursor().empty() && all.jobs_size() < most);

    if (target.json) {
      print_json(all);
    } else {
      std::ranges::for_each(all.jobs(), print_job_row);
    }
    if (!request.cursor().empty()) {
      fmt::print(stderr, "levee: there may be more than these {}; raise --limit\n", most);
    }
    return {};
  }

  Result<> redrive_jobs() const {
    v1::RedriveJobsRequest request;
    LEVEE_TRY(set_filter(request));
    LEVEE_TRY(set_fields(request, {{"ids", id}, {"died_before", died_before}}));
    request.set_dry_run(dry_run);
    if (limit) {
      request.set_limit(*limit);
    }

    const auto response = LEVEE_TRY(target.call<v1::RedriveJobsResponse>(request));
    if (target.json) {
      print_json(response);
    } else if (dry_run) {
      print_redrive_preview(response);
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
  std::optional<std::int64_t> limit;
  std::optional<std::string> died_before;
  bool dry_run = false;
  bool cancel = false;
  bool redrive = false;
};

}  // namespace

Command jobs_command() {
  return make_command<JobsOptions>("jobs", "List, show, cancel or redrive an account's jobs");
}

}  // namespace levee::cli
