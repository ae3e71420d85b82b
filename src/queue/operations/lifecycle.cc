#include "queue/operations/lifecycle.h"

#include "base/text.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kTimersPerSweep = 4;

// How far ahead a sweep looks for the next timer. Further ahead lie the tombstones of all the
// leases that ended in time.
constexpr Duration kSweepLookahead = std::chrono::seconds(1);

// How much later a timer is tried again, if its account is under repair.
constexpr Duration kTimerPostponement = std::chrono::seconds(1);

// Makes a job wait until `due`.
void make_waiting(RoundState& round, JobRecord& job, Time due) {
  job.stage = Stage::kWaiting;
  job.due = due;
  round.delayed_counts().add(job, round.now());
}

// Takes a job out of the index that lists it, and frees its slots.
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

// Stores a record that has ended, with the timer that will erase it.
void store_ended(RoundState& round, JobRecord& job) {
  job.timer = round.timers().set(round.now() + kIdRetention, job.name);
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

// The worker of a cancelled job runs on until it is told, so its revoked lease takes over the
// slots. They are not the job's any more, which leaves its ID free.
void revoke_cancelled_lease(RoundState& round, const JobRecord& job) {
  JobRecord revoked = revoked_lease_of(job, Stage::kLeased, "the job was cancelled");
  round.timers().clear(job.timer, job.name);
  revoked.timer = round.timers().set(std::max(job.timer.at, round.now()), revoked.name);
  store_job(round.transaction(), revoked);
}

void free_revoked_slots(RoundState& round, JobRecord& revoked) {
  remove_from_indexes(round, revoked);
  revoked.stage = Stage::kCancelled;
  store_ended(round, revoked);
}

// Ends a job that no index lists any more. Only an ID that the client chose is remembered.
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

// Returns a leased job to its line. Without a delay it keeps its place there.
void requeue(RoundState& round, JobRecord& job, Duration delay) {
  remove_from_indexes(round, job);
  make_waiting(round, job, delay > Duration(0) ? round.now() + delay : job.due);
  round.function(job.path()).put_back(job);
  store_job(round.transaction(), job);
}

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

void fail_attempt(RoundState& round, JobRecord& job, const Fail& failure) {
  const FunctionSettings& settings = round.function(job.path()).settings();

  // A long error is cut, rather than lose the failure that it reports.
  job.last_error = truncate_utf8(failure.error, kMaxErrorBytes);

  if (failure.permanent || job.attempt >= max_attempts_of(job, settings)) {
    mark_dead(round, job);
    return;
  }

  const Duration backoff = settings.backoff.value_or(Backoff{}).after(job.attempt, round.random_jitter());
  ++job.attempt;
  requeue(round, job, failure.retry_in.value_or(backoff));
}

// The first attempt's expiry is most likely the worker's fault, so the job is ready again at once.
// Later ones back off, because it may be the job that crashes its workers.
void expire_lease(RoundState& round, JobRecord& job) {
  JobRecord revoked = revoked_lease_of(job, Stage::kCancelled, "it expired");
  store_ended(round, revoked);

  const auto retry_in = job.attempt == 1 ? std::optional(Duration(0)) : std::nullopt;
  fail_attempt(round, job, {.error = "the lease expired", .retry_in = retry_in});
  ++round.events().expired;
}

void apply_action(RoundState& round, JobRecord& job, const Complete& /*action*/) {
  remove_from_indexes(round, job);
  end_job(round, job, Stage::kCompleted);
  ++round.events().completed;
}

void apply_action(RoundState& round, JobRecord& job, const Fail& action) {
  fail_attempt(round, job, action);
  ++round.events().failed;
}

void apply_action(RoundState& round, JobRecord& job, const Extend& action) {
  move_timer(round, job, round.now() + action.duration);
  round.change_lease({job.lease, job.timer.at});
}

void apply_action(RoundState& round, JobRecord& job, const Release& action) {
  requeue(round, job, action.delay);
  ++round.events().released;
}

// Whether the verdict is the one that ended the job, sent again. A job whose ID Levee made leaves
// no record of that, so a Complete is believed if this queue granted its lease and never revoked
// it.
bool is_repeated(const ParsedReport& report, const std::optional<JobRecord>& job) {
  const bool is_complete = std::holds_alternative<Complete>(report.action);
  if (!job) {
    return is_complete && report.token.queue;
  }

  const bool is_fail = std::holds_alternative<Fail>(report.action);
  return job->lease == report.token.number && ((is_complete && job->stage == Stage::kCompleted) ||
                                                (is_fail && job->stage == Stage::kDead));
}

Failure lost_lease(const LeaseToken& token, std::string_view reason) {
  return fail(Code::kFailedPrecondition, "the lease on job {} is lost: {}", quote(token.job.id),
              reason);
}

Result<> apply_report(RoundState& round, const ParsedReport& report) {
  const LeaseToken& token = report.token;

  std::optional<JobRecord> job = load_job(round.transaction(), token.job);
  if (job && job->stage == Stage::kLeased && job->lease == token.number) {
    // If the token names no queue, only the job's record can vouch for a repeat.
    job->id_is_chosen = job->id_is_chosen || !token.queue;
    std::visit([&](const auto& kind) { apply_action(round, *job, kind); }, report.action);
    return {};
  }

  const JobName revoked_name = name_of_revoked_lease(token.job.account, token.number);
  if (std::optional<JobRecord> revoked = load_job(round.transaction(), revoked_name)) {
    if (revoked->stage == Stage::kLeased) {
      free_revoked_slots(round, *revoked);
    }
    return lost_lease(token, revoked->last_error);
  }

  // Only now, because a merge brings jobs here with the leases that another queue granted.
  const bool is_known = job && job->lease == token.number;
  if (!is_known && token.queue && *token.queue != round.queue_id()) {
    return fail(Code::kFailedPrecondition, "the lease on job {} was granted by another queue",
                quote(token.job.id));
  }

  if (is_repeated(report, job)) {
    return {};
  }
  return lost_lease(token, "it has ended, or was replaced");
}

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

// Fetches the functions and the timers of the jobs under these keys.
void prefetch_functions_and_timers(RoundState& round, const std::vector<std::string>& job_keys,
                     std::span<const ParsedReport* const> reports) {
  const std::vector<kv::Value> values = round.transaction().get_many(job_keys);

  std::vector<FunctionPath> paths;
  std::set<std::string> timers;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (values[index]) {
      const JobRecord job = decode_job(reports[index]->token.job, *values[index]);
      paths.push_back(job.path());
      timers.insert(keys::timer(job.timer));
    }
  }
  round.prefetch(paths);
  round.transaction().prefetch({timers.begin(), timers.end()});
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

std::vector<Result<>> apply_reports(RoundState& round, std::span<const ParsedReport* const> reports) {
  std::vector<std::string> jobs;
  jobs.reserve(reports.size());
  for (const ParsedReport* const report : reports) {
    jobs.push_back(keys::job(report->token.job));
  }
  if (round.is_shared()) {
    prefetch_functions_and_timers(round, jobs, reports);
  }
  round.transaction().prefetch(std::move(jobs));

  std::vector<Result<>> results;
  results.reserve(reports.size());
  for (const ParsedReport* const report : reports) {
    results.push_back(apply_report(round, *report));
  }
  return results;
}

Result<Job> cancel_job(RoundState& round, const JobName& name) {
  std::optional<JobRecord> job = load_job(round.transaction(), name);
  const bool was_set_aside =
      (!job || job->has_ended()) && erase_set_aside(round.transaction(), name);
  if (!job && was_set_aside) {
    return Job{.id = name.id, .path = {.account = name.account}, .state = JobState::kCancelled};
  }
  if (!job) {
    return no_such_job(round.transaction(), name);
  }

  if (!job->has_ended()) {
    if (job->stage == Stage::kLeased) {
      revoke_cancelled_lease(round, *job);
    } else {
      remove_from_indexes(round, *job);
    }
    end_job(round, *job, Stage::kCancelled);
    ++round.events().cancelled;
  }
  const FunctionSettings& settings = round.function(job->path()).settings();
  return to_client_job(round.transaction(), std::move(*job), settings, round.now());
}

void erase_job(RoundState& round, const JobName& name) {
  std::optional<JobRecord> job = load_job(round.transaction(), name);
  if (!job) {
    return;
  }

  if (job->has_ended()) {
    round.timers().clear(job->timer, name);
  } else {
    remove_from_indexes(round, *job);
  }
  job->id_is_chosen = false;
  end_job(round, *job, Stage::kCancelled);
}

void redrive_job(RoundState& round, JobRecord job) {
  remove_from_indexes(round, job);
  FunctionQueue& function = round.function(job.path());

  job.stage = Stage::kWaiting;
  job.attempt = 1;
  job.has_started = false;
  job.due = function.arrival_time();

  function.append(job);
  store_job(round.transaction(), job);
  ++round.events().redriven;
}

void move_timer(RoundState& round, JobRecord& job, Time at) {
  round.timers().clear(job.timer, job.name);
  job.timer = round.timers().set(std::max(at, round.now()), job.name);
  store_job(round.transaction(), job);
}

void add_to_indexes(RoundState& round, JobRecord& job) {
  if (job.is_counted_as_delayed) {
    round.delayed_counts().add(job, round.now());
    store_job(round.transaction(), job);
  }
  if (job.has_timer()) {
    move_timer(round, job, job.timer.at);
  }
  if (job.has_ended()) {
    return;
  }

  round.function(job.path()).restore(job);
  AccountJobCounts& job_counts = round.account(job.name.account).job_counts;
  if (job.stage == Stage::kLeased) {
    ++job_counts.leased;
  } else if (job.stage == Stage::kDead) {
    ++job_counts.dead;
    round.transaction().put(keys::dead_index_entry(job), kv::encode(job.name.id));
  }
}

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
