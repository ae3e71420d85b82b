#include "queue/operations/expire.h"

#include "queue/operations/transitions.h"
#include "queue/storage/attachments.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// How much later a timer is tried again, if its account is under repair.
constexpr Duration kTimerPostponement = std::chrono::seconds(1);

// A timer that is this late shows that the queue was down. The outbox may have been down too, and
// be about to send a job again. So the record of a message's job is then kept for longer.
constexpr Duration kLateTimer = std::chrono::minutes(1);
constexpr Duration kExtraIdRetention = std::chrono::hours(1);

// The first attempt's expiry is most likely the worker's fault, so the job is ready again at once.
// Later ones back off, because it may be the job that crashes its workers.
void expire_lease(RoundState& round, JobRecord& job) {
  JobRecord revoked = revoked_lease_of(job, Stage::kCancelled, "it expired");
  store_ended(round, revoked);

  const auto retry_in = job.attempt == 1 ? std::optional(Duration(0)) : std::nullopt;
  fail_attempt(round, job, {.error = "the lease expired", .retry_in = retry_in});
  ++round.events().expired;
}

void fire_for_job(RoundState& round, const TimerId& id, const JobName& name) {
  JobRecord job = load_listed_job(round.transaction(), name);
  if (!job.has_timer() || job.timer != id) {
    throw kv::Damage(keys::job(name), "a timer lists a job that doesn't have it");
  }

  if (job.has_ended() && job.message && round.now() - id.at > kLateTimer) {
    job.timer = round.timers().set(round.now() + kExtraIdRetention, job);
    store_job(round.transaction(), job);
  } else if (job.has_ended()) {
    drop_all_parts(round.transaction(), job);
    round.transaction().erase(keys::job(name));
  } else if (job.may_expire) {
    kill_expired_job(round, job);
  } else if (job.is_revoked_lease()) {
    free_revoked_slots(round, job);
  } else if (job.times_out_at && *job.times_out_at <= id.at) {
    time_out_attempt(round, job);
  } else {
    expire_lease(round, job);
  }
}

// A job that is damaged, or has another timer, is left to the repair.
void postpone_for_job(RoundState& round, const TimerId& id, const JobName& name) {
  std::optional<JobRecord> job =
      try_decode_job(name, round.transaction().get(keys::job(name)).value_or(""));
  if (job && job->has_timer() && job->timer == id) {
    move_timer(round, *job, round.now() + kTimerPostponement);
  }
}

}  // namespace

void prefetch_for_timers(RoundState& round, std::span<const TimerRecord> timers) {
  std::vector<std::string> job_keys;
  std::set<std::string> account_keys;
  std::vector<FunctionPath> paths;
  for (const TimerRecord& timer : timers) {
    for (const JobName& name : timer.jobs) {
      job_keys.push_back(keys::job(name));
      account_keys.insert(keys::account(name.account));
    }
    for (const KeyQueueName& key_queue : timer.key_queues) {
      paths.push_back(key_queue.path);
    }
  }

  const std::vector<kv::Value> values = round.transaction().get_many(job_keys);
  for (std::size_t index = 0; index < values.size(); ++index) {
    const auto job = try_decode_job(keys::job_of(job_keys[index]), values[index].value_or(""));
    if (job && !job->has_ended()) {
      paths.push_back(job->path());
    }
  }
  round.prefetch(paths);

  job_keys.insert(job_keys.end(), account_keys.begin(), account_keys.end());
  round.transaction().prefetch(std::move(job_keys));
}

// The timers of an account that has gone to another database are set again there.
void fire_timer(RoundState& round, const TimerId& id, const TimerRecord& timer) {
  for (const JobName& name : timer.jobs) {
    if (round.owns(name.account)) {
      fire_for_job(round, id, name);
    } else if (round.is_under_repair(name.account)) {
      postpone_for_job(round, id, name);
    }
  }

  for (const KeyQueueName& key_queue : timer.key_queues) {
    if (round.owns(key_queue.path.account)) {
      round.function(key_queue.path).key_queue(key_queue.key);
    } else if (round.is_under_repair(key_queue.path.account)) {
      round.timers().set(round.now() + kTimerPostponement, key_queue);
    }
  }
}

void fire_timers(RoundState& round, std::span<const TimerId> ids) {
  const std::vector<TimerRecord> timers = round.timers().take(ids);
  if (round.is_shared()) {
    prefetch_for_timers(round, timers);
  }

  for (std::size_t index = 0; index < ids.size(); ++index) {
    fire_timer(round, ids[index], timers[index]);
  }
}

void time_out_attempt(RoundState& round, JobRecord& job) {
  const std::string error =
      fmt::format("timed out after {} ms", job.time_allowed / std::chrono::milliseconds(1));
  JobRecord revoked = revoked_lease_of(job, Stage::kCancelled, "it " + error);
  store_ended(round, revoked);

  fail_attempt(round, job, {.error = error});
  ++round.events().timed_out;
}

}  // namespace levee::queue
