#include "wire/schedule_types.h"

#include "base/text.h"
#include "wire/job_requests.h"
#include "wire/names.h"
#include "wire/schema.h"

namespace levee::wire {
namespace {

// The protocol's policies are the queue's, counted from one. The first is the default.
static_assert(v1::Schedule::MISSED_ONCE == std::to_underlying(queue::Missed::kOnce) + 1);
static_assert(v1::Schedule::MISSED_ALL == std::to_underlying(queue::Missed::kAll) + 1);
static_assert(v1::Schedule::OVERLAP_ALLOW == std::to_underlying(queue::Overlap::kAllow) + 1);

template <class Policy>
Result<Policy> to_policy(std::string_view field, int given, int last) {
  LEVEE_TRY(check_range(field, given, 0, last));
  return static_cast<Policy>(std::max(given - 1, 0));
}

Result<queue::Timing> to_timing(const v1::PutScheduleRequest& request) {
  if (request.has_cron() == request.has_every_ms()) {
    return invalid("give either cron or every_ms");
  }

  queue::Timing timing{.cron = request.cron()};
  if (request.has_every_ms()) {
    timing.every = from_milliseconds(request.every_ms());
  }
  if (request.has_timezone()) {
    timing.timezone = request.timezone();
  }
  return timing;
}

void set_job_template(v1::JobTemplate& out, const queue::NewJob& job) {
  out.set_function(job.path.function);
  out.set_account(job.path.account);
  out.set_environment(job.path.environment);
  out.set_priority(job.priority);
  if (!job.key.empty()) {
    out.set_key(job.key);
  }

  if (job.payload.is_binary) {
    out.set_payload_base64(job.payload.bytes);
  } else if (!job.payload.bytes.empty()) {
    out.set_payload(job.payload.bytes);
  }

  if (job.max_attempts) {
    out.set_max_attempts(*job.max_attempts);
  }
  if (job.timeout) {
    out.set_timeout_ms(*job.timeout / std::chrono::milliseconds(1));
  }
}

}  // namespace

Result<queue::ScheduleSettings> to_schedule_settings(const v1::PutScheduleRequest& request) {
  LEVEE_TRY(check_new_name("account", request.account()));
  LEVEE_TRY(check_new_name("id", request.id()));
  if (!request.has_job()) {
    return invalid("job is required: what to enqueue each time, with at least its function");
  }

  Result<queue::NewJob> job = to_new_job(request.job(), request.account());
  if (!job) {
    return invalid("job: {}", job.error().message);
  }

  queue::ScheduleSettings settings{.job = std::move(*job), .paused = request.paused()};
  settings.timing = LEVEE_TRY(to_timing(request));
  settings.missed =
      LEVEE_TRY(to_policy<queue::Missed>("missed", request.missed(), v1::Schedule::Missed_MAX));
  settings.overlap =
      LEVEE_TRY(to_policy<queue::Overlap>("overlap", request.overlap(), v1::Schedule::Overlap_MAX));
  return settings;
}

v1::Schedule to_proto(const queue::Schedule& schedule) {
  const queue::ScheduleSettings& settings = schedule.settings;

  v1::Schedule out;
  out.set_id(schedule.name.id);
  out.set_account(schedule.name.account);
  if (settings.timing.every) {
    out.set_every_ms(*settings.timing.every / std::chrono::milliseconds(1));
  } else {
    out.set_cron(settings.timing.cron);
  }
  out.set_timezone(settings.timing.timezone);

  set_job_template(*out.mutable_job(), settings.job);
  out.set_paused(settings.paused);
  out.set_missed(static_cast<v1::Schedule::Missed>(std::to_underlying(settings.missed) + 1));
  out.set_overlap(static_cast<v1::Schedule::Overlap>(std::to_underlying(settings.overlap) + 1));

  for (const Time time : schedule.next_runs) {
    set_time(*out.add_next_runs(), time);
  }
  if (schedule.last_run_at) {
    set_time(*out.mutable_last_run_at(), *schedule.last_run_at);
  }
  if (!schedule.last_job_id.empty()) {
    out.set_last_job_id(schedule.last_job_id);
  }
  return out;
}

}  // namespace levee::wire
