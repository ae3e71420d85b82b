#include "queue/erasure/erase_steps.h"

#include "queue/operations/cancel.h"
#include "queue/operations/dependencies.h"
#include "queue/operations/transitions.h"
#include "queue/schedules/schedules.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

const AccountSettings kSettingsWhileErased{.paused = true, .max_backlog = 0};

bool has_any_under(kv::Reader& reader, const std::string& prefix) {
  return !reader.scan(kv::KeyRange::starting_with(prefix), 1, kv::Isolation::kSerializable).empty();
}

// Every job that has yet to end counts in its function's record.
bool has_unfinished_work(kv::Reader& reader, const std::string& account) {
  return has_any_under(reader, keys::functions(account)) ||
         has_any_under(reader, keys::schedules(account));
}

// Returns whether a client could see the job.
bool erase_stored_job(RoundState& round, const JobName& name) {
  std::optional<JobRecord> job = load_job(round.transaction(), name);
  if (!job) {
    return false;
  }
  const bool was_shown = job->is_shown() && !job->is_revoked_lease();

  // Its edges need a prerequisite or a task, and its end sets that task.
  if (job->has_dependents && !job->has_ended()) {
    remove_from_indexes(round, *job);
    end_job(round, *job, Stage::kCancelled);
  }
  erase_job(round, name);
  return was_shown;
}

// A schedule's task goes with the schedule.
void erase_task_if_idle(RoundState& round, const TaskName& task) {
  kv::Transaction& transaction = round.transaction();
  if (task.kind != TaskKind::kRunSchedule &&
      !has_any_under(transaction, keys::edges(task.account, serial_of(task)))) {
    erase_task(transaction, round.timers(), task);
  }
}

bool holds_jobs(const KeyQueueRecord& record) {
  return !record.heads.empty() || record.leased > 0;
}

bool holds_jobs(const FunctionRecord& record) {
  return record.waiting + record.blocked + record.leased + record.dead > 0;
}

// Without jobs, such a record is stored only for its token bucket.
template <class Record>
void erase_if_idle(kv::Transaction& transaction, const std::string& key) {
  if (!holds_jobs(kv::load<Record>(transaction, key))) {
    transaction.erase(key);
  }
}

void erase_record(RoundState& round, const std::string& account, const std::string& key,
                  ErasedJobs& erased) {
  if (key.starts_with(keys::schedules(account))) {
    erased.schedules += delete_schedule(round, keys::schedule_of(key)) ? 1 : 0;
    return;
  }
  if (key.starts_with(keys::jobs(account))) {
    erased.jobs += erase_stored_job(round, keys::job_of(key)) ? 1 : 0;
    return;
  }

  // The rest are read and written directly.
  round.save();
  kv::Transaction& transaction = round.transaction();

  if (key.starts_with(keys::all_edges(account))) {
    erase_edge_if_stale(round, keys::edge_of(key));
  } else if (key.starts_with(keys::tasks(account))) {
    erase_task_if_idle(round, keys::task_of(key));
  } else if (key.starts_with(keys::all_key_queues(account))) {
    erase_if_idle<KeyQueueRecord>(transaction, key);
  } else if (key.starts_with(keys::functions(account))) {
    erase_if_idle<FunctionRecord>(transaction, key);
  } else if (!has_unfinished_work(transaction, account)) {
    transaction.erase(key);
  }
}

}  // namespace

// The last range has the settings, what a repair has set aside, and any stray part of an index.
std::vector<kv::KeyRange> ranges_to_erase(const std::string& account) {
  std::vector<kv::KeyRange> ranges;
  for (const std::string& prefix :
       {keys::schedules(account), keys::jobs(account), keys::all_edges(account),
        keys::tasks(account), keys::all_key_queues(account), keys::functions(account),
        keys::account_data(account)}) {
    ranges.push_back(kv::KeyRange::starting_with(prefix));
  }
  return ranges;
}

ErasedJobs erase_records(RoundState& round, const std::string& account,
                         std::span<const std::string> record_keys) {
  // Opening an account that another server has just removed would create it.
  if (!round.owns(account)) {
    return {};
  }
  round.change_settings(account, kSettingsWhileErased);

  if (round.is_shared()) {
    round.transaction().prefetch({record_keys.begin(), record_keys.end()});
  }
  ErasedJobs erased;
  for (const std::string& key : record_keys) {
    erase_record(round, account, key, erased);
  }
  return erased;
}

bool lists_token_bucket_of(const kv::KeyValue& timer, const std::string& account) {
  const auto record = kv::try_decode<TimerRecord>(timer.value);
  return record && std::ranges::any_of(record->key_queues, [&](const KeyQueueName& key_queue) {
           return key_queue.path.account == account;
         });
}

void erase_from_timers(RoundState& round, const std::string& account,
                       std::span<const std::string> timer_keys) {
  round.save();
  kv::Transaction& transaction = round.transaction();

  for (const std::string& key : timer_keys) {
    auto timer = kv::load<TimerRecord>(transaction, key);
    std::erase_if(timer.key_queues,
                  [&](const KeyQueueName& key_queue) { return key_queue.path.account == account; });
    kv::store(transaction, key, timer.size() == 0 ? TimerRecord() : timer);
  }
}

bool remove_empty_account(RoundState& round, const std::string& account) {
  round.save();
  kv::Transaction& transaction = round.transaction();

  const auto entry = kv::load<DirectoryEntry>(transaction, keys::entry(account));
  if (entry.moving_to || !round.owns(account) || has_unfinished_work(transaction, account) ||
      has_any_under(transaction, keys::all_function_settings(account)) ||
      has_any_under(transaction, keys::environment_settings(account, ""))) {
    return false;
  }

  // The end of the pause reaches every scheduler, which would otherwise keep the name parked.
  round.change_settings(account, {});
  round.save();
  round.record_of(account) = {};

  round.directory().remove_account(account);
  round.save();
  return true;
}

}  // namespace levee::queue
