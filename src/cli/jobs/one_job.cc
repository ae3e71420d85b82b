#include "cli/jobs/one_job.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/request/fields.h"

namespace levee::cli {

Flags OneJob::flags() {
  return {
      {"--wait-ms", &wait_ms, "Wait this long for the job ID to end, and fail unless it completes"},
      {"--run-at", &run_at, "Make the job ID due at this time, in RFC 3339"},
      {.name = "--delay-ms",
       .target = &delay_ms,
       .help = "Make the job ID due this long from now",
       .excludes = "--run-at"},
      {"--priority", &priority, "Give the job ID this priority, 0 to 9"},
      {"--payload", &payload, "Give the job ID this payload"},
  };
}

Result<> OneJob::check(bool may_be_given) const {
  if ((wait_ms || changes()) && !may_be_given) {
    return invalid(
        "--wait-ms, --run-at, --delay-ms, --priority and --payload need the ID of a job, and don't "
        "go with --cancel or --redrive");
  }
  return check_json_flag("--payload", payload);
}

Result<v1::Job> OneJob::get(client::Client& client, const v1::GetJobRequest& request) const {
  v1::GetJobRequest wait = request;
  LEVEE_TRY(set_fields(wait, {{"wait_ms", wait_ms}}));

  if (changes()) {
    v1::UpdateJobRequest update;
    update.set_account(request.account());
    update.set_id(request.id());
    LEVEE_TRY(set_fields(update, {{"run_at", run_at},
                                  {"delay_ms", delay_ms},
                                  {"priority", priority},
                                  {"payload", payload}}));

    Result<v1::Job> changed = client.call<v1::Job>(update);
    if (!changed || !wait_ms) {
      return changed;
    }
  }
  return client.call<v1::Job>(wait);
}

Result<> OneJob::check_outcome(const v1::Job& job) const {
  if (!wait_ms || job.state() == v1::JOB_STATE_COMPLETED) {
    return {};
  }
  return fail(Code::kFailedPrecondition, "job {} has not completed: it is {}", quote(job.id()),
              wire::json_name(*v1::JobState_descriptor()->FindValueByNumber(job.state())));
}

Result<v1::Job> cancel_one_job(client::Client& client, const v1::GetJobRequest& name) {
  v1::CancelJobRequest request;
  request.set_account(name.account());
  request.set_id(name.id());
  return client.call<v1::Job>(request);
}

void print_job_details(const v1::Job& job) {
  if (job.has_blocked_by()) {
    fmt::print("waits for {} of: {}\n", job.blocked_by(),
               printable(fmt::to_string(fmt::join(job.after(), ", "))));
  }
  if (job.has_debounce_key()) {
    fmt::print("debounce key: {}\n", printable(job.debounce_key()));
  }
  if (job.has_progress()) {
    fmt::print("progress: {}\n", printable(job.progress()));
  }
  if (job.has_result()) {
    fmt::print("result: {}\n", printable(job.result()));
  }
}

}  // namespace levee::cli
