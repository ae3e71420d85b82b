#include "wire/job_requests.h"

#include "base/text.h"
#include "wire/json_reader.h"
#include "wire/names.h"
#include "wire/schema.h"

namespace levee::wire {
namespace {

constexpr std::int64_t kMaxMilliseconds = 1'000'000'000'000'000;

// The service takes an empty name to mean none, so a name that was given must not be empty.
Result<std::string> optional_name(std::string_view field, bool is_given, const std::string& name) {
  if (is_given && name.empty()) {
    LEVEE_TRY(check_name(field, name));
  }
  return name;
}

template <class Given>
Result<queue::Payload> to_payload(const Given& job) {
  if (job.has_payload() && job.has_payload_base64()) {
    return invalid("give payload or payload_base64, not both");
  }
  if (job.has_payload()) {
    return queue::Payload{LEVEE_TRY(checked_json("payload", job.payload()))};
  }
  return queue::Payload{job.payload_base64(), job.has_payload_base64()};
}

// Reads the fields that a NewJob and a JobTemplate share.
template <class Given>
Result<queue::NewJob> to_plain_job(const Given& given, std::string_view account) {
  queue::NewJob job;
  job.path.account = given.has_account() ? given.account() : account;
  job.path.environment = given.has_environment() ? given.environment() : queue::kDefaultName;
  job.path.function = given.function();
  job.key = LEVEE_TRY(optional_name("key", given.has_key(), given.key()));
  job.payload = LEVEE_TRY(to_payload(given));
  job.priority = given.priority();

  LEVEE_TRY(refuse_dot_segment("account", job.path.account));
  LEVEE_TRY(refuse_dot_segment("environment", job.path.environment));
  LEVEE_TRY(refuse_dot_segment("function", job.path.function));

  if (given.has_max_attempts()) {
    job.max_attempts = given.max_attempts();
  }
  if (given.has_timeout_ms()) {
    job.timeout = from_milliseconds(given.timeout_ms());
  }
  return job;
}

queue::Debounce to_debounce(const v1::Debounce& given) {
  queue::Debounce debounce{.key = given.key(), .period = from_milliseconds(given.period_ms())};
  if (given.has_max_wait_ms()) {
    debounce.max_wait = from_milliseconds(given.max_wait_ms());
  }
  return debounce;
}

Result<std::optional<queue::JobState>> to_job_state(v1::JobState state) {
  if (state == v1::JOB_STATE_UNSPECIFIED) {
    return std::nullopt;
  }
  LEVEE_TRY(check_range("state", state, v1::JOB_STATE_SCHEDULED, v1::JobState_MAX));
  return static_cast<queue::JobState>(state - 1);
}

template <class Request>
Result<queue::JobFilter> to_job_filter(const Request& request) {
  queue::JobFilter filter;
  filter.environment =
      LEVEE_TRY(optional_name("environment", request.has_environment(), request.environment()));
  filter.function =
      LEVEE_TRY(optional_name("function", request.has_function(), request.function()));
  filter.key = LEVEE_TRY(optional_name("key", request.has_key(), request.key()));
  return filter;
}

}  // namespace

Duration from_milliseconds(std::int64_t count) {
  return std::chrono::milliseconds(std::clamp(count, -kMaxMilliseconds, kMaxMilliseconds));
}

Result<queue::NewJob> to_new_job(const v1::NewJob& given, std::string_view account) {
  if (given.has_run_at() && given.has_delay_ms()) {
    return invalid("give run_at or delay_ms, not both");
  }

  queue::NewJob job = LEVEE_TRY(to_plain_job(given, account));
  job.id = LEVEE_TRY(optional_name("id", given.has_id(), given.id()));
  LEVEE_TRY(refuse_dot_segment("id", job.id));
  job.delay = from_milliseconds(given.delay_ms());
  job.after.assign(given.after().begin(), given.after().end());

  if (given.has_run_at()) {
    job.run_at = LEVEE_TRY(to_time("run_at", given.run_at()));
  }
  if (given.has_expires_at()) {
    job.expires_at = LEVEE_TRY(to_time("expires_at", given.expires_at()));
  }
  if (given.has_debounce()) {
    job.debounce = to_debounce(given.debounce());
  }
  return job;
}

Result<queue::NewJob> to_new_job(const v1::JobTemplate& given, std::string_view account) {
  return to_plain_job(given, account);
}

Result<std::vector<queue::NewJob>> to_new_jobs(const v1::EnqueueJobsRequest& request) {
  LEVEE_TRY(check_range("the number of jobs", request.jobs_size(), 0, queue::kMaxBatch));

  std::vector<queue::NewJob> jobs;
  jobs.reserve(request.jobs_size());

  for (const v1::NewJob& given : request.jobs()) {
    Result<queue::NewJob> job = to_new_job(given);
    if (!job) {
      return invalid("jobs[{}]: {}", jobs.size(), job.error().message);
    }
    jobs.push_back(std::move(*job));
  }
  return jobs;
}

Result<queue::LeaseRequest> to_lease_request(const v1::LeaseJobsRequest& request) {
  queue::LeaseRequest lease{
      .functions = {request.functions().begin(), request.functions().end()},
      .wait = from_milliseconds(request.wait_ms()),
  };
  if (request.has_pool()) {
    lease.pool = request.pool();
  }
  if (request.has_max_jobs()) {
    lease.max_jobs = request.max_jobs();
  }
  if (request.has_lease_ms()) {
    lease.duration = from_milliseconds(request.lease_ms());
  }
  return lease;
}

Result<queue::JobEdit> to_job_edit(const v1::UpdateJobRequest& request) {
  queue::JobEdit edit;
  if (request.has_run_at()) {
    edit.run_at = LEVEE_TRY(to_time("run_at", request.run_at()));
  }
  if (request.has_delay_ms()) {
    edit.delay = from_milliseconds(request.delay_ms());
  }
  if (request.has_priority()) {
    edit.priority = request.priority();
  }
  if (request.has_payload() || request.has_payload_base64()) {
    edit.payload = LEVEE_TRY(to_payload(request));
  }
  return edit;
}

Result<queue::CancelRequest> to_cancel_request(const v1::CancelJobsRequest& request) {
  queue::CancelRequest wanted{.account = request.account(),
                              .ids = {request.ids().begin(), request.ids().end()},
                              .all = request.all()};
  wanted.state = LEVEE_TRY(to_job_state(request.state()));
  wanted.filter = LEVEE_TRY(to_job_filter(request));
  if (request.has_as_of()) {
    wanted.as_of = LEVEE_TRY(to_time("as_of", request.as_of()));
  }
  if (request.has_limit()) {
    wanted.limit = request.limit();
  }
  return wanted;
}

Result<queue::JobQuery> to_job_query(const v1::ListJobsRequest& request) {
  queue::JobQuery query{.account = request.account(), .page = to_page_request(request)};
  query.state = LEVEE_TRY(to_job_state(request.state()));
  query.filter = LEVEE_TRY(to_job_filter(request));
  return query;
}

Result<queue::RedriveRequest> to_redrive_request(const v1::RedriveJobsRequest& request) {
  queue::RedriveRequest wanted{.account = request.account(),
                               .ids = {request.ids().begin(), request.ids().end()},
                               .filter = LEVEE_TRY(to_job_filter(request))};
  if (request.has_died_before()) {
    wanted.died_before = LEVEE_TRY(to_time("died_before", request.died_before()));
  }
  if (request.has_limit()) {
    wanted.limit = request.limit();
  }
  return wanted;
}

}  // namespace levee::wire
