#include "queue/operations/transitions.h"

#include "queue/operations/dependencies.h"
#include "queue/storage/attachments.h"
#include "queue/storage/debounce_index.h"
#include "queue/storage/job_ids.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

void clear_expiry_timer(RoundState& round, JobRecord& job) {
  if (std::exchange(job.may_expire, false)) {
    round.timers().clear(job.timer, job.name);
  }
}

// Clears what a job has only while it waits, as it starts, dies or ends.
void stop_waiting(RoundState& round, JobRecord& job) {
  round.delayed_counts().remove(job);
  clear_expiry_timer(round, job);
  remove_from_debounce_index(round.transaction(), job);
}

void clear_timeout(JobRecord& job) {
  job.times_out_at.reset();
  job.time_allowed = {};
}

bool needs_record_after_end(const JobRecord& job, Time now) {
  return job.is_shown() || job.stage == Stage::kCancelled || job.has_dependents ||
         now - job.enqueued_at >= kUnrecordedCompletion;
}

}  // namespace

void make_waiting(RoundState& round, JobRecord& job, Time due) {
  job.stage = Stage::kWaiting;
  job.due = due;
  round.delayed_counts().add(job, round.now());
}

void admit(RoundState& round, JobRecord& job, std::optional<Time> due) {
  FunctionQueue& function = round.function(job.path());

  if (job.blocked_by > 0) {
    job.stage = Stage::kBlocked;
    job.due = due.value_or(round.now());
    function.count_blocked(+1);
  } else if (due) {
    make_waiting(round, job, *due);
    function.append(job);
  } else {
    job.stage = Stage::kWaiting;
    job.due = function.arrival_time();
    function.append(job);
  }
  store_job(round.transaction(), job);
}

void set_expiry(RoundState& round, JobRecord& job, std::optional<Time> expires_at) {
  clear_expiry_timer(round, job);
  job.expires_at = expires_at;
  if (expires_at) {
    round.account(job.name.account);  // A timer names a shard, which a new account lacks until now.
    job.may_expire = true;
    job.timer = round.timers().set(std::max(*expires_at, round.now()), job);
  }
}

bool begin_attempt(RoundState& round, JobRecord& job, std::uint64_t lease, Time expires_at) {
  job.stage = Stage::kLeased;
  job.lease = lease;
  if (job.may_expire && *job.expires_at <= round.now()) {
    kill_expired_job(round, job);
    return false;
  }

  stop_waiting(round, job);
  if (const auto timeout = timeout_of(job, round.function(job.path()).settings())) {
    job.time_allowed = *timeout;
    job.times_out_at = round.now() + *timeout;
  }

  job.has_started = true;
  job.timer = round.timers().set(std::min(expires_at, job.times_out_at.value_or(kNever)), job);
  store_job(round.transaction(), job);
  ++round.events().leased;
  return true;
}

void restore_job(RoundState& round, JobRecord& job) {
  if (job.is_counted_as_delayed) {
    round.delayed_counts().add(job, round.now());
    store_job(round.transaction(), job);
  }
  if (!job.debounce_key.empty()) {
    add_to_debounce_index(round.transaction(), job);
    store_job(round.transaction(), job);
  }
  if (job.has_timer()) {
    move_timer(round, job, job.timer.at);
  }
  if (job.has_ended()) {
    return;
  }

  round.function(job.path()).restore(job);
  OpenAccount& account = round.account(job.name.account);
  if (job.stage == Stage::kLeased) {
    account.count_slots(+1);
  } else if (job.stage == Stage::kDead) {
    ++account.job_counts.dead;
    round.transaction().put(keys::dead_index_entry(job), kv::encode(job.name.id));
  }
}

void kill_job(RoundState& round, JobRecord& job, std::string_view error) {
  remove_from_indexes(round, job);
  stop_waiting(round, job);
  clear_timeout(job);

  job.stage = Stage::kDead;
  job.timer = {.at = round.now()};
  job.last_error = truncate_utf8(error, kMaxErrorBytes);

  round.function(job.path()).count_dead(+1);
  ++round.account(job.name.account).job_counts.dead;
  ++round.events().died;
  round.transaction().put(keys::dead_index_entry(job), kv::encode(job.name.id));
  store_job(round.transaction(), job);
  round.note_finished(job.name);
}

void kill_expired_job(RoundState& round, JobRecord& job) {
  kill_job(round, job, "expired before it started");
}

void remove_from_indexes(RoundState& round, const JobRecord& job) {
  FunctionQueue& function = round.function(job.path());
  OpenAccount& account = round.account(job.name.account);
  AccountJobCounts& job_counts = account.job_counts;

  if (job.stage == Stage::kWaiting) {
    function.remove(job);
  } else if (job.stage == Stage::kBlocked) {
    function.count_blocked(-1);
  } else if (job.stage == Stage::kLeased) {
    function.free_slot(job.key);
    account.count_slots(-1);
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
  stop_waiting(round, job);
  clear_timeout(job);
  drop_payload(round.transaction(), job);
  write_part(round.transaction(), job, JobPart::kProgress, "");
  write_part(round.transaction(), job, JobPart::kPrerequisites, "");
  job.blocked_by = 0;
  job.stage = stage;

  if (needs_record_after_end(job, round.now())) {
    store_ended(round, job);
  } else {
    round.transaction().erase(keys::job(job.name));
  }

  round.note_finished(job.name);
  if (job.has_dependents) {
    notify_dependents(round, job);
  }
}

void store_ended(RoundState& round, JobRecord& job) {
  job.timer = round.timers().set(round.now() + kIdRetention, job);
  store_job(round.transaction(), job);
}

void erase_ended(RoundState& round, JobRecord& job) {
  round.timers().clear(job.timer, job.name);
  drop_all_parts(round.transaction(), job);
  round.transaction().erase(keys::job(job.name));
}

void erase_unended(RoundState& round, JobRecord& job) {
  stop_waiting(round, job);
  drop_all_parts(round.transaction(), job);
  round.transaction().erase(keys::job(job.name));
}

void requeue(RoundState& round, JobRecord& job, Duration delay) {
  remove_from_indexes(round, job);
  clear_timeout(job);
  make_waiting(round, job, delay > Duration(0) ? round.now() + delay : job.due);
  round.function(job.path()).put_back(job);
  store_job(round.transaction(), job);
}

void fail_attempt(RoundState& round, JobRecord& job, const Fail& failure) {
  const FunctionSettings& settings = round.function(job.path()).settings();

  if (failure.permanent || job.attempt >= max_attempts_of(job, settings)) {
    kill_job(round, job, failure.error);
    return;
  }

  // A long error is cut, rather than lose the failure that it reports.
  job.last_error = truncate_utf8(failure.error, kMaxErrorBytes);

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
