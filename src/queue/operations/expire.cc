#include "queue/operations/expire.h"

#include "queue/operations/transitions.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kTimersPerSweep = 4;

// How far ahead a sweep looks for the next timer. Looking further would pass the tombstones of all
// the leases that ended in time.
constexpr Duration kSweepLookahead = std::chrono::seconds(1);

// How much later a timer is tried again, if its account is under repair.
constexpr Duration kTimerPostponement = std::chrono::seconds(1);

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

  if (job.has_ended()) {
    round.transaction().erase(keys::job(name));
  } else if (job.is_revoked_lease()) {
    free_revoked_slots(round, job);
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

// The timers of an account that has gone to another database are set again there.
void fire_timer(RoundState& round, const TimerId& id) {
  const TimerRecord timer = round.timers().take(id);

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

}  // namespace

Sweep sweep_timers(RoundState& round, Time from) {
  const Time horizon = round.now() + kSweepLookahead;
  const std::vector<TimerId> timers = round.timers().between(from, horizon, kTimersPerSweep);

  for (const TimerId& timer : timers) {
    if (timer.at > round.now()) {
      return {.done_until = round.now(), .next_at = timer.at};
    }
    fire_timer(round, timer);
  }

  if (timers.size() == kTimersPerSweep) {
    return {.done_until = timers.back().at, .next_at = round.now()};
  }
  return {.done_until = round.now(), .next_at = horizon};
}

}  // namespace levee::queue
