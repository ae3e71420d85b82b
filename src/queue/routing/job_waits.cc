#include "queue/routing/job_waits.h"

#include "queue/operations/inspection.h"
#include "queue/storage/job_ids.h"
#include "queue/storage/job_records.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

// No wake-up comes for another server's commits, or for a commit whose result is unknown. So the
// job is also read again after a pause, which doubles.
constexpr Duration kFirstReadPause = 25ms;
constexpr Duration kLongestReadPause = 5s;
constexpr Duration kLongestSharedReadPause = 500ms;

// What a read has found. The job's large parts are read only for the answer.
struct JobSighting {
  JobName name;
  std::optional<JobRecord> record;
  std::optional<Job> answer;
};

// A job that left no record, with what was known of it.
Job completed_without_record(const JobName& name, const std::optional<JobRecord>& last_seen) {
  Job job{.id = name.id, .path = {.account = name.account}, .state = JobState::kCompleted};
  job.enqueued_at = job.run_at = time_of_made_id(name).value_or(Time());
  if (last_seen) {
    job.path = last_seen->path();
    job.key = last_seen->key;
    job.priority = last_seen->priority;
    job.attempt = last_seen->attempt;
    job.run_at = last_seen->due;
  }
  return job;
}

Result<JobSighting> look_at_job(kv::Reader& reader, const JobSighting& last, bool must_answer,
                                Time now) {
  auto [name, record] = follow_debounce(reader, last.name);

  std::optional<Job> answer;
  if (!record) {
    if (!has_completed_unrecorded(reader, name, now)) {
      return no_such_job(reader, name);
    }
    answer = completed_without_record(name, last.record);
  } else if (must_answer || record->has_ended() || record->stage == Stage::kDead) {
    answer = to_client_job(reader, *record, read_function_settings(reader, record->path()), now);
  }
  return JobSighting{std::move(name), std::move(record), std::move(answer)};
}

}  // namespace

Task<Result<Job>> wait_for_job(AccountRouter& router, JobName name, Duration wait,
                               std::stop_token stop) {
  LEVEE_CO_TRY(check(name));
  LEVEE_CO_TRY(check_ms("wait_ms", wait, Duration(0), kMaxWait));

  Clock& clock = router.tiers().clock();
  const Time deadline = clock.now() + wait;
  JobSighting seen{.name = name};

  for (Duration pause = kFirstReadPause;;) {
    JobWaiters::Watch watch(router.tiers().job_waiters(), seen.name);
    const bool must_answer = stop.stop_requested() || clock.now() >= deadline;
    seen =
        LEVEE_CO_TRY(co_await read_for<JobSighting>(router, name.account, [&](kv::Reader& reader) {
          return look_at_job(reader, seen, must_answer, clock.now());
        }));
    if (seen.answer) {
      co_return std::move(*seen.answer);
    }

    co_await watch.wait(clock, std::min(pause, deadline - clock.now()), stop);
    const bool is_shared = router.guess(name.account).kv().is_shared();
    pause = std::min(2 * pause, is_shared ? kLongestSharedReadPause : kLongestReadPause);
  }
}

}  // namespace levee::queue
