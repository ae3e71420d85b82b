#include "queue/operations/transitions.h"

#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

void mark_dead(RoundState& round, JobRecord& job) {
  remove_from_indexes(round, job);
  job.stage = Stage::kDead;
  job.timer = {.at = round.now()};

  round.function(job.path()).count_dead(+1);
  ++round.account(job.name.account).job_counts.dead;
  ++round.events().died;
  round.transaction().put(keys::dead_index_entry(job), kv::encode(job.name.id));
  store_job(round.transaction(), job);
}

}  // namespace

void make_waiting(RoundState& round, JobRecord& job, Time due) {
  job.stage = Stage::kWaiting;
  job.due = due;
  round.delayed_counts().add(job, round.now());
}

void remove_from_indexes(RoundState& round, const JobRecord& job) {
  FunctionQueue& function = round.function(job.path());
  AccountJobCounts& job_counts = round.account(job.name.account).job_counts;

  if (job.stage == Stage::kWaiting) {
    function.remove(job);
  } else if (job.stage == Stage::kLeased) {
    function.free_slot(job.key);
    --job_counts.leased;
    round.timers().clear(job.timer, job.name);
    round.change_lease({job.lease});
  } else {
    function.count_dead(-1);
    --job_counts.dead;
    round.transaction().erase(keys::dead_index_entry(job));
  }

  if (job_counts.leased < 0 || job_counts.dead < 0) {
    throw kv::Damage(keys::job_counts(job.name.account), "a job isn't in its account's counts");
  }
}

void end_job(RoundState& round, JobRecord& job, Stage stage) {
  round.delayed_counts().remove(job);
  drop_payload(round.transaction(), job);
  job.stage = stage;

  if (job.id_is_chosen) {
    store_ended(round, job);
  } else {
    round.transaction().erase(keys::job(job.name));
  }
}

void store_ended(RoundState& round, JobRecord& job) {
  job.timer = round.timers().set(round.now() + kIdRetention, job);
  store_job(round.transaction(), job);
}

void requeue(RoundState& round, JobRecord& job, Duration delay) {
  remove_from_indexes(round, job);
  make_waiting(round, job, delay > Duration(0) ? round.now() + delay : job.due);
  round.function(job.path()).put_back(job);
  store_job(round.transaction(), job);
}

void fail_attempt(RoundState& round, JobRecord& job, const Fail& failure) {
  const FunctionSettings& settings = round.function(job.path()).settings();

  // A long error is cut, rather than lose the failure that it reports.
  job.last_error = truncate_utf8(failure.error, kMaxErrorBytes);

  if (failure.permanent || job.attempt >= max_attempts_of(job, settings)) {
    mark_dead(round, job);
    return;
  }

  const Duration backoff =
      settings.backoff.value_or(Backoff{}).after(job.attempt, round.random_jitter());
  ++job.attempt;
  requeue(round, job, failure.retry_in.value_or(backoff));
}

void move_timer(RoundState& round, JobRecord& job, Time at) {
  round.timers().clear(job.timer, job.name);
  job.timer = round.timers().set(std::max(at, round.now()), job);
  store_job(round.transaction(), job);
}

JobName name_of_revoked_lease(const std::string& account, std::uint64_t lease) {
  return {account, fmt::format("{}{:016x}", kRevokedLeaseMark, lease)};
}

JobRecord revoked_lease_of(const JobRecord& job, Stage stage, std::string_view reason) {
  return {.name = name_of_revoked_lease(job.name.account, job.lease),
          .environment = job.environment,
          .function = job.function,
          .key = job.key,
          .stage = stage,
          .lease = job.lease,
          .last_error = std::string(reason)};
}

void free_revoked_slots(RoundState& round, JobRecord& revoked) {
  remove_from_indexes(round, revoked);
  revoked.stage = Stage::kCancelled;
  store_ended(round, revoked);
}

}  // namespace levee::queue
