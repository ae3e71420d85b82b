#include "queue/operations/enqueue.h"

#include "base/text.h"
#include "queue/operations/transitions.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

Result<Enqueued> check_duplicate(const JobRecord& existing, const NewJob& job) {
  if (existing.path() != job.path || existing.key != job.key) {
    return fail(Code::kFailedPrecondition,
                "id {} belongs to a job with environment {}, function {} and key {}", quote(job.id),
                quote(existing.environment), quote(existing.function), quote(existing.key));
  }
  return Enqueued{.id = job.id, .duplicate = true};
}

Result<Enqueued> enqueue_job(RoundState& round, const NewJob& wanted) {
  const bool id_is_chosen = !wanted.id.empty();
  JobRecord job{
      .name = {wanted.path.account, id_is_chosen ? wanted.id : round.make_job_id()},
      .environment = wanted.path.environment,
      .function = wanted.path.function,
      .key = wanted.key,
      .id_is_chosen = id_is_chosen,
      .priority = static_cast<std::uint8_t>(wanted.priority),
      .max_attempts = wanted.max_attempts,
      .enqueued_at = round.now(),
  };

  if (id_is_chosen) {
    if (const std::optional<JobRecord> existing = load_job(round.transaction(), job.name)) {
      if (existing->stage != Stage::kCancelled) {
        return check_duplicate(*existing, wanted);
      }
      round.timers().clear(existing->timer, existing->name);
    }
  }

  FunctionQueue& function = round.function(wanted.path);
  if (wanted.run_at || wanted.delay > Duration(0)) {
    make_waiting(round, job, wanted.run_at.value_or(round.now() + wanted.delay));
  } else {
    job.due = function.arrival_time();
  }

  attach_payload(round.transaction(), job, wanted.payload);
  function.append(job);
  store_job(round.transaction(), job);
  ++round.events().enqueued;
  return Enqueued{.id = std::move(job.name.id)};
}

}  // namespace

std::vector<Result<Enqueued>> enqueue_jobs(RoundState& round, std::span<const NewJob* const> jobs) {
  std::vector<std::string> chosen;
  for (const NewJob* const job : jobs) {
    if (!job->id.empty()) {
      chosen.push_back(keys::job({job->path.account, job->id}));
    }
  }
  round.transaction().prefetch(std::move(chosen));

  if (round.is_shared()) {
    std::vector<FunctionPath> paths;
    paths.reserve(jobs.size());
    for (const NewJob* const job : jobs) {
      paths.push_back(job->path);
    }
    round.prefetch(paths);
  }

  std::vector<Result<Enqueued>> results;
  results.reserve(jobs.size());
  for (const NewJob* const job : jobs) {
    results.push_back(enqueue_job(round, *job));
  }
  return results;
}

}  // namespace levee::queue
