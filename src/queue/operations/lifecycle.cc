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
void schedule(Books& books, JobRecord& job, Time due) {
  job.stage = Stage::kWaiting;
  job.due = due;
  books.calendar().add(job, books.now());
}

// Takes a job out of the index that lists it, and frees its slots.
void unlist(Books& books, const JobRecord& job) {
  FunctionQueue& function = books.function(job.path());
  AccountLoad& load = books.account(job.name.account).load;

  if (job.stage == Stage::kWaiting) {
    function.remove(job);
  } else if (job.stage == Stage::kLeased) {
    function.free_slot(job.key);
    --load.leased;
    books.timers().clear(job.timer, job.name);
    books.change_lease({job.lease});
  } else {
    function.count_dead(-1);
    --load.dead;
    books.transaction().erase(keys::grave(job));
  }

  if (load.leased < 0 || load.dead < 0) {
    throw kv::Damage(keys::load(job.name.account), "a job isn't in its account's counts");
  }
}

// Stores a record that has ended, with the timer that will erase it.
void remember(Books& books, JobRecord& job) {
  job.timer = books.timers().set(books.now() + kIdRetention, job.name);
  store_job(books.transaction(), job);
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
void revoke_cancelled_lease(Books& books, const JobRecord& job) {
  JobRecord revoked = revoked_lease_of(job, Stage::kLeased, "the job was cancelled");
  books.timers().clear(job.timer, job.name);
  revoked.timer = books.timers().set(std::max(job.timer.at, books.now()), revoked.name);
  store_job(books.transaction(), revoked);
}

void free_revoked_slots(Books& books, JobRecord& revoked) {
  unlist(books, revoked);
  revoked.stage = Stage::kCancelled;
  remember(books, revoked);
}

// Ends a job that no index lists any more. Only an ID that the client chose is remembered.
void end_job(Books& books, JobRecord& job, Stage stage) {
  books.calendar().remove(job);
  drop_payload(books.transaction(), job);
  job.stage = stage;

  if (job.id_is_chosen) {
    remember(books, job);
  } else {
    books.transaction().erase(keys::job(job.name));
  }
}

// Returns a leased job to its line. Without a delay it keeps its place there.
void requeue(Books& books, JobRecord& job, Duration delay) {
  unlist(books, job);
  schedule(books, job, delay > Duration(0) ? books.now() + delay : job.due);
  books.function(job.path()).put_back(job);
  store_job(books.transaction(), job);
}

void bury(Books& books, JobRecord& job) {
  unlist(books, job);
  job.stage = Stage::kDead;
  job.timer = {.at = books.now()};

  books.function(job.path()).count_dead(+1);
  ++books.account(job.name.account).load.dead;
  ++books.events().died;
  books.transaction().put(keys::grave(job), kv::encode(job.name.id));
  store_job(books.transaction(), job);
}

void fail_attempt(Books& books, JobRecord& job, const Fail& failure) {
  const FunctionSettings& settings = books.function(job.path()).settings();

  // A long error is cut, rather than lose the failure that it reports.
  job.last_error = cut_to(failure.error, kMaxErrorBytes);

  if (failure.permanent || job.attempt >= max_attempts_of(job, settings)) {
    bury(books, job);
    return;
  }

  const Duration backoff = settings.backoff.value_or(Backoff{}).after(job.attempt, books.chance());
  ++job.attempt;
  requeue(books, job, failure.retry_in.value_or(backoff));
}

// The first attempt's expiry is most likely the worker's fault, so the job is ready again at once.
// Later ones back off, because it may be the job that crashes its workers.
void expire_lease(Books& books, JobRecord& job) {
  JobRecord revoked = revoked_lease_of(job, Stage::kCancelled, "it expired");
  remember(books, revoked);

  const auto retry_in = job.attempt == 1 ? std::optional(Duration(0)) : std::nullopt;
  fail_attempt(books, job, {.error = "the lease expired", .retry_in = retry_in});
  ++books.events().expired;
}

void carry_out(Books& books, JobRecord& job, const Complete& /*verdict*/) {
  unlist(books, job);
  end_job(books, job, Stage::kCompleted);
  ++books.events().completed;
}

void carry_out(Books& books, JobRecord& job, const Fail& verdict) {
  fail_attempt(books, job, verdict);
  ++books.events().failed;
}

void carry_out(Books& books, JobRecord& job, const Extend& verdict) {
  move_timer(books, job, books.now() + verdict.duration);
  books.change_lease({job.lease, job.timer.at});
}

void carry_out(Books& books, JobRecord& job, const Release& verdict) {
  requeue(books, job, verdict.delay);
  ++books.events().released;
}

// Whether the verdict is the one that ended the job, sent again. A job whose ID Levee made leaves
// no record of that, so a Complete is believed if this queue granted its lease and never revoked
// it.
bool is_repeated(const Verdict& verdict, const std::optional<JobRecord>& job) {
  const bool is_complete = std::holds_alternative<Complete>(verdict.verdict);
  if (!job) {
    return is_complete && verdict.token.queue;
  }

  const bool is_fail = std::holds_alternative<Fail>(verdict.verdict);
  return job->lease == verdict.token.number && ((is_complete && job->stage == Stage::kCompleted) ||
                                                (is_fail && job->stage == Stage::kDead));
}

Failure lost_lease(const LeaseToken& token, std::string_view reason) {
  return fail(Code::kFailedPrecondition, "the lease on job {} is lost: {}", quote(token.job.id),
              reason);
}

Result<> apply_verdict(Books& books, const Verdict& verdict) {
  const LeaseToken& token = verdict.token;

  std::optional<JobRecord> job = load_job(books.transaction(), token.job);
  if (job && job->stage == Stage::kLeased && job->lease == token.number) {
    // If the token names no queue, only the job's record can vouch for a repeat.
    job->id_is_chosen = job->id_is_chosen || !token.queue;
    std::visit([&](const auto& kind) { carry_out(books, *job, kind); }, verdict.verdict);
    return {};
  }

  const JobName revoked_name = name_of_revoked_lease(token.job.account, token.number);
  if (std::optional<JobRecord> revoked = load_job(books.transaction(), revoked_name)) {
    if (revoked->stage == Stage::kLeased) {
      free_revoked_slots(books, *revoked);
    }
    return lost_lease(token, revoked->last_error);
  }

  // Only now, because a merge brings jobs here with the leases that another queue granted.
  const bool is_known = job && job->lease == token.number;
  if (!is_known && token.queue && *token.queue != books.queue_id()) {
    return fail(Code::kFailedPrecondition, "the lease on job {} was granted by another queue",
                quote(token.job.id));
  }

  if (is_repeated(verdict, job)) {
    return {};
  }
  return lost_lease(token, "it has ended, or was replaced");
}

Result<Enqueued> repeat_of(const JobRecord& existing, const NewJob& job) {
  if (existing.path() != job.path || existing.key != job.key) {
    return fail(Code::kFailedPrecondition,
                "id {} belongs to a job with environment {}, function {} and key {}", quote(job.id),
                quote(existing.environment), quote(existing.function), quote(existing.key));
  }
  return Enqueued{.id = job.id, .duplicate = true};
}

Result<Enqueued> enqueue_job(Books& books, const NewJob& wanted) {
  const bool id_is_chosen = !wanted.id.empty();
  JobRecord job{
      .name = {wanted.path.account, id_is_chosen ? wanted.id : books.make_job_id()},
      .environment = wanted.path.environment,
      .function = wanted.path.function,
      .key = wanted.key,
      .id_is_chosen = id_is_chosen,
      .priority = static_cast<std::uint8_t>(wanted.priority),
      .max_attempts = wanted.max_attempts,
      .enqueued_at = books.now(),
  };

  if (id_is_chosen) {
    if (const std::optional<JobRecord> existing = load_job(books.transaction(), job.name)) {
      if (existing->stage != Stage::kCancelled) {
        return repeat_of(*existing, wanted);
      }
      books.timers().clear(existing->timer, existing->name);
    }
  }

  FunctionQueue& function = books.function(wanted.path);
  if (wanted.run_at || wanted.delay > Duration(0)) {
    schedule(books, job, wanted.run_at.value_or(books.now() + wanted.delay));
  } else {
    job.due = function.arrival_time();
  }

  attach_payload(books.transaction(), job, wanted.payload);
  function.append(job);
  store_job(books.transaction(), job);
  ++books.events().enqueued;
  return Enqueued{.id = std::move(job.name.id)};
}

// Fetches the functions and the timers of the jobs under these keys.
void prefetch_around(Books& books, const std::vector<std::string>& job_keys,
                     std::span<const Verdict* const> verdicts) {
  const std::vector<kv::Value> values = books.transaction().get_many(job_keys);

  std::vector<FunctionPath> paths;
  std::set<std::string> timers;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (values[index]) {
      const JobRecord job = decode_job(verdicts[index]->token.job, *values[index]);
      paths.push_back(job.path());
      timers.insert(keys::timer(job.timer));
    }
  }
  books.prefetch(paths);
  books.transaction().prefetch({timers.begin(), timers.end()});
}

void fire_for_job(Books& books, const TimerId& id, const JobName& name) {
  JobRecord job = load_listed_job(books.transaction(), name);
  if (!job.has_timer() || job.timer != id) {
    throw kv::Damage(keys::job(name), "a timer lists a job that doesn't have it");
  }

  if (job.has_ended()) {
    books.transaction().erase(keys::job(name));
  } else if (job.is_revoked_lease()) {
    free_revoked_slots(books, job);
  } else {
    expire_lease(books, job);
  }
}

// A job that is damaged, or has another timer, is left to the repair.
void postpone_for_job(Books& books, const TimerId& id, const JobName& name) {
  std::optional<JobRecord> job =
      try_decode_job(name, books.transaction().get(keys::job(name)).value_or(""));
  if (job && job->has_timer() && job->timer == id) {
    move_timer(books, *job, books.now() + kTimerPostponement);
  }
}

// The timers of an account that has gone to another database are set again there.
void fire_timer(Books& books, const TimerId& id) {
  const TimerRecord timer = books.timers().take(id);

  for (const JobName& name : timer.jobs) {
    if (books.owns(name.account)) {
      fire_for_job(books, id, name);
    } else if (books.is_under_repair(name.account)) {
      postpone_for_job(books, id, name);
    }
  }

  for (const LineName& line : timer.lines) {
    if (books.owns(line.path.account)) {
      books.function(line.path).line(line.key);
    } else if (books.is_under_repair(line.path.account)) {
      books.timers().set(books.now() + kTimerPostponement, line);
    }
  }
}

}  // namespace

std::vector<Result<Enqueued>> enqueue_jobs(Books& books, std::span<const NewJob* const> jobs) {
  std::vector<std::string> chosen;
  for (const NewJob* const job : jobs) {
    if (!job->id.empty()) {
      chosen.push_back(keys::job({job->path.account, job->id}));
    }
  }
  books.transaction().prefetch(std::move(chosen));

  if (books.is_shared()) {
    std::vector<FunctionPath> paths;
    paths.reserve(jobs.size());
    for (const NewJob* const job : jobs) {
      paths.push_back(job->path);
    }
    books.prefetch(paths);
  }

  std::vector<Result<Enqueued>> results;
  results.reserve(jobs.size());
  for (const NewJob* const job : jobs) {
    results.push_back(enqueue_job(books, *job));
  }
  return results;
}

std::vector<Result<>> apply_verdicts(Books& books, std::span<const Verdict* const> verdicts) {
  std::vector<std::string> jobs;
  jobs.reserve(verdicts.size());
  for (const Verdict* const verdict : verdicts) {
    jobs.push_back(keys::job(verdict->token.job));
  }
  if (books.is_shared()) {
    prefetch_around(books, jobs, verdicts);
  }
  books.transaction().prefetch(std::move(jobs));

  std::vector<Result<>> results;
  results.reserve(verdicts.size());
  for (const Verdict* const verdict : verdicts) {
    results.push_back(apply_verdict(books, *verdict));
  }
  return results;
}

Result<Job> cancel_job(Books& books, const JobName& name) {
  std::optional<JobRecord> job = load_job(books.transaction(), name);
  const bool was_set_aside =
      (!job || job->has_ended()) && erase_set_aside(books.transaction(), name);
  if (!job && was_set_aside) {
    return Job{.id = name.id, .path = {.account = name.account}, .state = JobState::kCancelled};
  }
  if (!job) {
    return no_such_job(books.transaction(), name);
  }

  if (!job->has_ended()) {
    if (job->stage == Stage::kLeased) {
      revoke_cancelled_lease(books, *job);
    } else {
      unlist(books, *job);
    }
    end_job(books, *job, Stage::kCancelled);
    ++books.events().cancelled;
  }
  const FunctionSettings& settings = books.function(job->path()).settings();
  return present(books.transaction(), std::move(*job), settings, books.now());
}

void forget_job(Books& books, const JobName& name) {
  std::optional<JobRecord> job = load_job(books.transaction(), name);
  if (!job) {
    return;
  }

  if (job->has_ended()) {
    books.timers().clear(job->timer, name);
  } else {
    unlist(books, *job);
  }
  job->id_is_chosen = false;
  end_job(books, *job, Stage::kCancelled);
}

void redrive_job(Books& books, JobRecord job) {
  unlist(books, job);
  FunctionQueue& function = books.function(job.path());

  job.stage = Stage::kWaiting;
  job.attempt = 1;
  job.has_started = false;
  job.due = function.arrival_time();

  function.append(job);
  store_job(books.transaction(), job);
  ++books.events().redriven;
}

void move_timer(Books& books, JobRecord& job, Time at) {
  books.timers().clear(job.timer, job.name);
  job.timer = books.timers().set(std::max(at, books.now()), job.name);
  store_job(books.transaction(), job);
}

void list_again(Books& books, JobRecord& job) {
  if (job.is_in_calendar) {
    books.calendar().add(job, books.now());
    store_job(books.transaction(), job);
  }
  if (job.has_timer()) {
    move_timer(books, job, job.timer.at);
  }
  if (job.has_ended()) {
    return;
  }

  books.function(job.path()).restore(job);
  AccountLoad& load = books.account(job.name.account).load;
  if (job.stage == Stage::kLeased) {
    ++load.leased;
  } else if (job.stage == Stage::kDead) {
    ++load.dead;
    books.transaction().put(keys::grave(job), kv::encode(job.name.id));
  }
}

Sweep sweep_timers(Books& books, Time from) {
  const Time horizon = books.now() + kSweepLookahead;
  const std::vector<TimerId> timers = books.timers().between(from, horizon, kTimersPerSweep);

  for (const TimerId& timer : timers) {
    if (timer.at > books.now()) {
      return {.done_until = books.now(), .next_at = timer.at};
    }
    fire_timer(books, timer);
  }

  if (timers.size() == kTimersPerSweep) {
    return {.done_until = timers.back().at, .next_at = books.now()};
  }
  return {.done_until = books.now(), .next_at = horizon};
}

}  // namespace levee::queue
