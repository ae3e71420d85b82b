#include "queue/merge/adoption.h"

#include "base/text.h"
#include "queue/operations/cancel.h"
#include "queue/operations/dependencies.h"
#include "queue/operations/transitions.h"
#include "queue/schedules/schedules.h"
#include "queue/storage/attachments.h"
#include "queue/storage/debounce_index.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

Result<> validate_job(const MergedJob& merged) {
  const JobRecord& job = merged.record;
  NewJob as_new{.path = job.path(),
                .key = job.key,
                .payload = {merged.payload, job.payload_is_binary},
                .run_at = job.due,
                .priority = job.priority,
                .max_attempts = job.max_attempts,
                .message = job.message,
                .timeout = job.timeout};
  as_new.after.reserve(merged.prerequisites.size());
  for (const Prerequisite& prerequisite : merged.prerequisites) {
    as_new.after.push_back(prerequisite.id);
  }

  LEVEE_TRY(check(job.name));
  LEVEE_TRY(check(as_new));
  LEVEE_TRY(check_range("a result's size", std::ssize(merged.result), 0, kMaxResultBytes));
  LEVEE_TRY(check_range("a progress's size", std::ssize(merged.progress), 0, kMaxProgressBytes));
  LEVEE_TRY(check_range("a job's stage", std::to_underlying(job.stage), 0,
                        std::to_underlying(Stage::kBlocked)));
  if (!job.debounce_key.empty()) {
    LEVEE_TRY(check_name("debounce.key", job.debounce_key));
  }

  const bool waits = job.stage == Stage::kWaiting;
  const bool is_blocked = job.stage == Stage::kBlocked;
  const bool fits_stage = (waits || job.debounce_key.empty()) &&
                          (waits || is_blocked || !job.may_expire) &&
                          (is_blocked || job.stage == Stage::kDead || merged.prerequisites.empty());
  if (!fits_stage || !try_decode_job(job.name, kv::encode(job))) {
    return invalid("the record of job {} makes no sense", quote(job.name.id));
  }
  return {};
}

// The new ID is the same on every try, and no longer than a name may be.
std::string id_after_clash(const std::string& id, std::uint64_t number) {
  const std::string suffix = fmt::format("~{}", number);
  return truncate_utf8(id, kMaxNameBytes - suffix.size()) + suffix;
}

// A prerequisite is known by its serial number, for its dependents have nothing else.
bool is_same_job(const JobRecord& existing, const JobRecord& job) {
  if (job.has_dependents) {
    return existing.serial == job.serial;
  }

  const bool was_relayed_to_both = job.message && existing.message == job.message;
  return existing.enqueued_at == job.enqueued_at || was_relayed_to_both;
}

// Returns false if the job is here already, or is only a remembered ID that this queue knows too.
bool find_free_id(RoundState& round, JobRecord& job) {
  const std::uint64_t number =
      job.has_dependents ? job.serial : job.enqueued_at.time_since_epoch().count();

  while (const std::optional<JobRecord> existing = load_job(round.transaction(), job.name)) {
    if (is_same_job(*existing, job) || job.has_ended()) {
      return false;
    }

    const std::string next_id = id_after_clash(job.name.id, number);
    if (std::exchange(job.name.id, next_id) == next_id) {
      throw kv::Abort(fmt::format("job {} clashes with two others", quote(next_id)));
    }
  }
  return true;
}

// Gives the prerequisite the ID that it has here, or that it will get when it arrives. Returns its
// record if it has arrived.
std::optional<JobRecord> locate_prerequisite(RoundState& round, const std::string& account,
                                             Prerequisite& listed) {
  std::optional<JobRecord> record = load_job(round.transaction(), {account, listed.id});
  if (record && record->serial != listed.serial) {
    listed.id = id_after_clash(listed.id, listed.serial);
    record = load_job(round.transaction(), {account, listed.id});
  }
  return record && record->serial == listed.serial ? record : std::nullopt;
}

// Writes the job's edges and its list. Returns the ID of a prerequisite that has arrived before it
// and been cancelled since, if there is one.
std::string adopt_prerequisites(RoundState& round, JobRecord& job, std::vector<Prerequisite> list) {
  std::string cancelled;

  job.blocked_by = 0;
  for (Prerequisite& listed : list) {
    if (listed.serial == 0) {
      continue;
    }

    const std::optional<JobRecord> record = locate_prerequisite(round, job.name.account, listed);
    if (!record || !record->has_ended()) {
      round.transaction().put(keys::edge({listed.serial, job.serial, job.name}), "");
      ++job.blocked_by;
    } else if (record->stage == Stage::kCancelled) {
      cancelled = listed.id;
    }
  }

  if (job.blocked_by > 0) {
    write_part(round.transaction(), job, JobPart::kPrerequisites, kv::encode(list));
  }
  return cancelled;
}

// A started job needs an arrival number in case it is put back, and only appending gives it one.
void number_started_job(FunctionQueue& function, JobRecord& job) {
  job.has_started = false;
  function.append(job);
  function.remove(job);
  job.has_started = true;
}

// Adds the job to the index and the counts of its stage, and stores it.
void index_adopted_job(RoundState& round, JobRecord& job) {
  FunctionQueue& function = round.function(job.path());
  OpenAccount& account = round.account(job.name.account);

  if (job.has_timer()) {
    job.timer = round.timers().set(std::max(job.timer.at, round.now()), job);
  }
  add_to_debounce_index(round.transaction(), job);

  if (job.stage == Stage::kWaiting && job.has_started) {
    round.delayed_counts().add(job, round.now());
    number_started_job(function, job);
    function.put_back(job);
  } else if (job.stage == Stage::kWaiting || job.stage == Stage::kBlocked) {
    admit(round, job, job.due);
    return;
  } else if (job.stage == Stage::kLeased) {
    number_started_job(function, job);
    function.restore(job);
    account.count_slots(+1);
  } else if (job.stage == Stage::kDead) {
    function.count_dead(+1);
    ++account.job_counts.dead;
    round.transaction().put(keys::dead_index_entry(job), kv::encode(job.name.id));
  }
  store_job(round.transaction(), job);
}

void adopt_job(RoundState& round, const MergedJob& merged) {
  JobRecord job = merged.record;
  if (!find_free_id(round, job)) {
    return;
  }

  // This keeps its record once it has ended, in case the batch is sent again.
  job.id_is_chosen = job.id_is_chosen || !job.has_ended();
  job.is_counted_as_delayed = false;

  write_part(round.transaction(), job, JobPart::kPayload, merged.payload);
  write_part(round.transaction(), job, JobPart::kResult, merged.result);
  write_part(round.transaction(), job, JobPart::kProgress, merged.progress);
  const std::string cancelled = adopt_prerequisites(round, job, merged.prerequisites);

  index_adopted_job(round, job);
  if (!cancelled.empty()) {
    job.last_error = cancelled_prerequisite_error(cancelled);
    cancel_record(round, job);
  }
}

}  // namespace

Result<> validate_received(MergeBatch& batch) {
  LEVEE_TRY(check_range("the number of jobs", std::ssize(batch.jobs), 0, kRowsPerMergeBatch));
  LEVEE_TRY(
      check_range("the number of schedules", std::ssize(batch.schedules), 0, kRowsPerMergeBatch));

  for (MergedJob& merged : batch.jobs) {
    merged.record = without_parts(std::move(merged.record));
    merged.record.name.account = batch.account;
    LEVEE_TRY(validate_job(merged));
  }

  for (const auto& [id, record] : batch.schedules) {
    LEVEE_TRY(check_name("account", batch.account));
    LEVEE_TRY(check_name("id", id));
    if (!try_decode_schedule({batch.account, id}, kv::encode(record))) {
      return invalid("the record of schedule {} makes no sense", quote(id));
    }
  }
  return {};
}

void adopt(RoundState& round, const MergeBatch& batch) {
  for (const auto& [id, record] : batch.schedules) {
    const ScheduleName name{batch.account, id};
    if (!round.transaction().get(keys::schedule(name))) {
      restore_schedule(round, name, record);
    }
  }
  for (const MergedJob& job : batch.jobs) {
    adopt_job(round, job);
  }
}

}  // namespace levee::queue
