#include "queue/operations/enqueue.h"

#include <map>
#include <set>

#include "base/text.h"
#include "queue/operations/dependencies.h"
#include "queue/operations/duplicates.h"
#include "queue/operations/transitions.h"
#include "queue/storage/debounce_index.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// A new job, and the records that decide what becomes of it.
struct IncomingJob {
  IncomingJob(RoundState& round, const NewJob& job) : wanted(job), name(name_for(round, job)) {
    if (!job.id.empty()) {
      namesake = load_job(round.transaction(), name);
    }
    if (job.debounce) {
      to_replace = find_in_debounce_index(round.transaction(), job.path, job.debounce->key);
    }
  }

  bool is_id_held() const { return namesake && holds_id(*namesake, wanted); }

  const NewJob& wanted;
  JobName name;
  std::optional<JobRecord> namesake;    // The record that has its ID.
  std::optional<JobRecord> to_replace;  // The job that waits under its debounce key.
};

// Copies what a debounce replaces, but for the payload and the expiry.
void copy_job_options(JobRecord& job, const NewJob& wanted) {
  job.key = wanted.key;
  job.priority = static_cast<std::uint8_t>(wanted.priority);
  job.max_attempts = wanted.max_attempts;
  job.message = wanted.message;
  job.timeout = wanted.timeout;
}

JobRecord new_job_record(JobName name, const NewJob& wanted, Time now) {
  JobRecord job{
      .name = std::move(name),
      .environment = wanted.path.environment,
      .function = wanted.path.function,
      .id_is_chosen = !wanted.id.empty(),
      .enqueued_at = now,
      .due = now,
      .is_shown_after_end = !wanted.after.empty(),
  };
  copy_job_options(job, wanted);
  return job;
}

// None for a job that is due as it arrives.
std::optional<Time> wanted_due_time(const JobRecord& job, const NewJob& wanted, Time now) {
  if (const std::optional<Debounce>& debounce = wanted.debounce) {
    return std::min(now + debounce->period,
                    debounce->max_wait ? job.enqueued_at + *debounce->max_wait : kNever);
  }
  return wanted.delay > Duration(0) ? wanted.run_at.value_or(now + wanted.delay) : wanted.run_at;
}

void fill_and_admit(RoundState& round, JobRecord& job, const NewJob& wanted,
                    std::optional<Time> due) {
  attach_payload(round.transaction(), job, wanted.payload);
  set_expiry(round, job, wanted.expires_at);
  admit(round, job, due);
}

// The outbox may send the jobs of a channel's writes in another order than they were written in.
bool is_from_older_write(const NewJob& wanted, const JobRecord& waiting) {
  return wanted.message && waiting.message && wanted.message->channel == waiting.message->channel &&
         wanted.message->version < waiting.message->version;
}

// The waiting job keeps its ID, so whatever waits for it goes on waiting.
void debounce_job(RoundState& round, JobRecord& job, const NewJob& wanted, JobRecord& waiting) {
  if (job.id_is_chosen) {
    job.stage = Stage::kCancelled;
    job.debounced_into = waiting.name.id;
    store_ended(round, job);

    // The new ID leads to this record, which must therefore last at least as long.
    waiting.is_shown_after_end = true;
  }

  if (is_from_older_write(wanted, waiting)) {
    store_job(round.transaction(), waiting);
    return;
  }

  remove_from_indexes(round, waiting);
  round.delayed_counts().remove(waiting);
  copy_job_options(waiting, wanted);
  fill_and_admit(round, waiting, wanted, wanted_due_time(waiting, wanted, round.now()));
}

// A job whose prerequisites couldn't be found dies of that error.
void add_new_job(RoundState& round, JobRecord& job, const NewJob& wanted,
                 const Result<Prerequisites>& prerequisites) {
  if (prerequisites && !prerequisites->cancelled.empty()) {
    job.last_error = cancelled_prerequisite_error(prerequisites->cancelled);
    end_job(round, job, Stage::kCancelled);
    ++round.events().cancelled;
    return;
  }

  if (prerequisites && !prerequisites->unfinished.empty()) {
    add_prerequisites(round, job, *prerequisites);
  }
  if (wanted.debounce) {
    job.debounce_key = wanted.debounce->key;
    add_to_debounce_index(round.transaction(), job);
  }
  fill_and_admit(round, job, wanted, wanted_due_time(job, wanted, round.now()));

  if (!prerequisites) {
    kill_job(round, job, prerequisites.error().message);
  }
}

// Makes all the changes for a job whose ID isn't held. Nothing refuses it from here on.
Enqueued accept_job(RoundState& round, IncomingJob& incoming,
                    const Result<Prerequisites>& prerequisites) {
  if (incoming.namesake) {
    erase_ended(round, *incoming.namesake);
  }

  JobRecord job = new_job_record(std::move(incoming.name), incoming.wanted, round.now());
  if (incoming.to_replace) {
    debounce_job(round, job, incoming.wanted, *incoming.to_replace);
    ++round.events().debounced;
    return {.id = std::move(incoming.to_replace->name.id), .debounced = true};
  }

  add_new_job(round, job, incoming.wanted, prerequisites);
  ++round.events().enqueued;
  return {.id = std::move(job.name.id)};
}

Result<> check_backlog_room(RoundState& round, const std::string& account, std::int64_t jobs) {
  const std::optional<std::int64_t> room = round.backlog_room(account);
  if (room && *room < jobs) {
    return fail(Code::kResourceExhausted, "account {} would exceed its max_backlog of {}",
                quote(account), round.record_of(account).settings.max_backlog.value_or(0));
  }
  return {};
}

Result<Prerequisites> prerequisites_of_new_job(RoundState& round, const NewJob& wanted) {
  if (wanted.after.empty()) {
    return Prerequisites();
  }
  return find_prerequisites(round, wanted.path.account, wanted.after);
}

Result<Enqueued> enqueue_job(RoundState& round, const NewJob& wanted) {
  IncomingJob incoming(round, wanted);
  if (incoming.is_id_held()) {
    return check_duplicate(*incoming.namesake, wanted);
  }
  if (!incoming.to_replace) {
    LEVEE_TRY(check_backlog_room(round, wanted.path.account, 1));
  }

  // For a message's job, no client is there to hear of the error.
  const Result<Prerequisites> prerequisites = prerequisites_of_new_job(round, wanted);
  if (!prerequisites && !wanted.message) {
    return Failure(prerequisites.error());
  }
  return accept_job(round, incoming, prerequisites);
}

void prefetch_for_enqueue(RoundState& round, std::span<const NewJob* const> jobs) {
  std::vector<std::string> records;
  for (const NewJob* const job : jobs) {
    if (!job->id.empty()) {
      records.push_back(keys::job({job->path.account, job->id}));
    }
    if (const std::optional<JobName> substitute = substitute_name(*job)) {
      records.push_back(keys::job(*substitute));
    }
    if (job->debounce) {
      records.push_back(keys::debounce_entry(job->path, job->debounce->key));
    }
  }
  round.transaction().prefetch(std::move(records));

  if (round.is_shared()) {
    std::vector<FunctionPath> paths;
    paths.reserve(jobs.size());
    for (const NewJob* const job : jobs) {
      paths.push_back(job->path);
    }
    round.prefetch(paths);
  }
}

// Changes nothing. Returns the first refusal that adding the jobs in their order would meet, or
// else those of them that are no duplicates.
Result<std::vector<const NewJob*>> check_together(RoundState& round, const std::string& account,
                                                  std::span<const NewJob* const> jobs) {
  std::vector<const NewJob*> fresh;
  std::map<std::string, JobRecord> earlier;
  std::set<std::string> debounce_entries;
  std::vector<std::string> outside_prerequisites;
  std::int64_t room_needed = 0;

  for (const NewJob* const job : jobs) {
    const IncomingJob incoming(round, *job);
    const auto twin = earlier.find(job->id);
    if (twin != earlier.end() || incoming.is_id_held()) {
      LEVEE_TRY(check_duplicate(twin != earlier.end() ? twin->second : *incoming.namesake, *job));
      continue;
    }

    const bool is_debounced =
        job->debounce &&
        (incoming.to_replace ||
         !debounce_entries.insert(keys::debounce_entry(job->path, job->debounce->key)).second);
    room_needed += is_debounced ? 0 : 1;

    std::ranges::copy_if(job->after, std::back_inserter(outside_prerequisites),
                         [&](const std::string& id) { return !earlier.contains(id); });
    earlier.emplace(incoming.name.id, new_job_record(incoming.name, *job, round.now()));
    fresh.push_back(job);
  }

  if (room_needed > 0) {
    LEVEE_TRY(check_backlog_room(round, account, room_needed));
  }
  LEVEE_TRY(find_prerequisites(round, account, outside_prerequisites));
  return fresh;
}

}  // namespace

std::vector<Result<Enqueued>> enqueue_jobs(RoundState& round, std::span<const NewJob* const> jobs) {
  prefetch_for_enqueue(round, jobs);

  std::vector<Result<Enqueued>> results;
  results.reserve(jobs.size());
  for (const NewJob* const job : jobs) {
    results.push_back(enqueue_job(round, *job));
  }
  return results;
}

Result<> enqueue_all_or_none(RoundState& round, std::span<const NewJob> jobs) {
  if (jobs.empty()) {
    return {};
  }

  std::vector<const NewJob*> all;
  all.reserve(jobs.size());
  for (const NewJob& job : jobs) {
    all.push_back(&job);
  }
  prefetch_for_enqueue(round, all);

  const auto fresh = LEVEE_TRY(check_together(round, jobs.front().path.account, all));
  for (const NewJob* const job : fresh) {
    IncomingJob incoming(round, *job);
    accept_job(round, incoming, prerequisites_of_new_job(round, *job));
  }
  return {};
}

Result<Enqueued> enqueue_scheduled(RoundState& round, const NewJob& job,
                                   const JobSchedule& schedule) {
  const std::string& account = job.path.account;
  LEVEE_TRY(check_backlog_room(round, account, 1));

  JobRecord record = new_job_record({account, round.make_job_id(account)}, job, round.now());
  record.schedule = schedule;
  fill_and_admit(round, record, job, schedule.time);
  ++round.events().enqueued;
  return Enqueued{.id = std::move(record.name.id)};
}

}  // namespace levee::queue
