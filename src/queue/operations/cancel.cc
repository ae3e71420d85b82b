#include "queue/operations/cancel.h"

#include "queue/operations/transitions.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// The worker of a cancelled job keeps running until it is told, so the revoked lease takes over the
// job's slots. That leaves the job's ID free for reuse.
void revoke_cancelled_lease(RoundState& round, const JobRecord& job) {
  JobRecord revoked = revoked_lease_of(job, Stage::kLeased, "the job was cancelled");
  round.timers().clear(job.timer, job.name);
  revoked.timer = round.timers().set(std::max(job.timer.at, round.now()), revoked);
  store_job(round.transaction(), revoked);
}

}  // namespace

Result<Job> cancel_job(RoundState& round, const JobName& name) {
  std::optional<JobRecord> job = load_job(round.transaction(), name);
  if (job && !job->is_shown()) {
    job.reset();
  }

  const bool was_set_aside =
      (!job || job->has_ended()) && erase_set_aside(round.transaction(), name);
  if (!job && was_set_aside) {
    return Job{.id = name.id, .path = {.account = name.account}, .state = JobState::kCancelled};
  }
  if (!job) {
    return no_such_job(round.transaction(), name);
  }

  if (!job->has_ended()) {
    cancel_record(round, *job);
  }
  const FunctionSettings& settings = round.function(job->path()).settings();
  return to_client_job(round.transaction(), std::move(*job), settings, round.now());
}

void cancel_record(RoundState& round, JobRecord& job) {
  if (job.stage == Stage::kLeased) {
    revoke_cancelled_lease(round, job);
  } else {
    remove_from_indexes(round, job);
  }
  end_job(round, job, Stage::kCancelled);
  ++round.events().cancelled;
}

void erase_job(RoundState& round, const JobName& name) {
  std::optional<JobRecord> job = load_job(round.transaction(), name);
  if (!job) {
    return;
  }

  if (job->has_ended()) {
    erase_ended(round, *job);
  } else {
    remove_from_indexes(round, *job);
    erase_unended(round, *job);
  }
}

}  // namespace levee::queue
