#include "queue/operations/enqueue.h"

#include <xxhash.h>

#include "base/text.h"
#include "kv/codec.h"
#include "queue/operations/transitions.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

bool is_in_same_queue(const JobRecord& existing, const NewJob& job) {
  return existing.path() == job.path && existing.key == job.key;
}

// A cancelled job frees its ID, except for the write that it came with.
bool holds_id(const JobRecord& existing, const NewJob& job) {
  return existing.stage != Stage::kCancelled || (job.message && existing.message == job.message);
}

// What a message's job is called if the client gave it an ID that is another function's or key's.
std::optional<JobName> substitute_name(const NewJob& job) {
  const std::string prefix = job.message ? job.message->job_id_prefix() : "";
  if (job.id.empty() || !job.message || job.id.starts_with(prefix)) {
    return std::nullopt;
  }

  const std::string identity = kv::encode(KeyQueueName{job.path, job.key}) + job.id;
  return JobName{job.path.account,
                 fmt::format("{}{:016x}", prefix, XXH3_64bits(identity.data(), identity.size()))};
}

// A job that has been given its substitute name keeps it, even if its own ID has become free.
JobName name_for(RoundState& round, const NewJob& job) {
  JobName name{job.path.account, job.id.empty() ? round.make_job_id() : job.id};
  std::optional<JobName> substitute = substitute_name(job);
  if (!substitute) {
    return name;
  }

  const std::optional<JobRecord> existing = load_job(round.transaction(), name);
  const bool is_taken = existing && holds_id(*existing, job) && !is_in_same_queue(*existing, job);
  return std::move(is_taken || load_job(round.transaction(), *substitute) ? *substitute : name);
}

Result<Enqueued> check_duplicate(const JobRecord& existing, const NewJob& job) {
  if (!is_in_same_queue(existing, job)) {
    return fail(Code::kFailedPrecondition,
                "id {} belongs to a job with environment {}, function {} and key {}", quote(job.id),
                quote(existing.environment), quote(existing.function), quote(existing.key));
  }
  return Enqueued{.id = existing.name.id, .duplicate = true};
}

Result<Enqueued> enqueue_job(RoundState& round, const NewJob& wanted) {
  const bool id_is_chosen = !wanted.id.empty();
  JobRecord job{
      .name = name_for(round, wanted),
      .environment = wanted.path.environment,
      .function = wanted.path.function,
      .key = wanted.key,
      .id_is_chosen = id_is_chosen,
      .priority = static_cast<std::uint8_t>(wanted.priority),
      .max_attempts = wanted.max_attempts,
      .enqueued_at = round.now(),
      .message = wanted.message,
  };

  if (id_is_chosen) {
    if (const std::optional<JobRecord> existing = load_job(round.transaction(), job.name)) {
      if (holds_id(*existing, wanted)) {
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
    if (const std::optional<JobName> substitute = substitute_name(*job)) {
      chosen.push_back(keys::job(*substitute));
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
