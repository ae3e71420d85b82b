#include "queue/repair/repair.h"

#include "base/text.h"
#include "queue/directory/globals.h"
#include "queue/operations/dependencies.h"
#include "queue/operations/shared_count.h"
#include "queue/operations/transitions.h"
#include "queue/schedules/schedules.h"
#include "queue/storage/attachments.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"
#include "queue/storage/tasks.h"

namespace levee::queue {
namespace {

constexpr std::size_t kRowsPerRepairScan = 16;

// This many repairs take turns, so that a small account doesn't wait for a large one.
constexpr std::size_t kRepairsAtOnce = 16;

// Used in place of an account's name, for the repair that searches for what a damaged
// timer listed. No account waits for it.
const std::string kLostTimers;

struct RepairRecord {
  std::size_t pass = 0;
  std::string cursor;  // The next key of that pass.

  auto fields(this auto& self) { return std::tie(self.pass, self.cursor); }
};

// One walk over a range of keys.
struct RepairPass {
  kv::KeyRange range;
  void (*visit)(RoundState& round, const std::string& account, const kv::KeyValue& row);
};

void drop_pointer(RoundState& round, const std::string& account, const kv::KeyValue& row) {
  if (keys::pointer_of(row.key).path.account == account) {
    round.transaction().erase(row.key);
  }
}

void drop_from_timer(RoundState& round, const std::string& account, const kv::KeyValue& row) {
  const TimerId id = keys::timer_of(row.key);
  const auto timer = kv::decode<TimerRecord>(row.key, row.value);

  for (const JobName& job : timer.jobs) {
    if (job.account == account) {
      round.timers().clear(id, job);
    }
  }
  for (const TaskName& task : timer.tasks) {
    if (task.account == account) {
      round.timers().clear(id, task);
    }
  }
}

// The token bucket is kept, because it can't be computed from the jobs.
template <class Record>
void keep_only_token_bucket(RoundState& round, const kv::KeyValue& row) {
  const TokenBucket token_bucket =
      kv::try_decode<Record>(row.value).value_or(Record{}).token_bucket;
  kv::store(round.transaction(), row.key, Record{.token_bucket = token_bucket});
  if (token_bucket != TokenBucket{}) {
    round.timers().set(round.now(), keys::key_queue_of(row.key));
  }
}

// These can't be computed from other records. A schedule's task follows from the schedule, but a
// task for dependents may be all that tells how their prerequisite ended.
bool is_kept_by_repair(const std::string& account, const std::string& key) {
  if (key.starts_with(keys::tasks(account))) {
    const TaskKind kind = keys::task_of(key).kind;
    return kind == TaskKind::kReleaseDependents || kind == TaskKind::kCancelDependents;
  }
  return key.starts_with(keys::all_edges(account)) || key.starts_with(keys::schedules(account)) ||
         key.starts_with(keys::all_set_aside(account));
}

void drop_index(RoundState& round, const std::string& account, const kv::KeyValue& row) {
  kv::Transaction& transaction = round.transaction();

  if (row.key.starts_with(keys::functions(account))) {
    keep_only_token_bucket<FunctionRecord>(round, row);
  } else if (row.key.starts_with(keys::all_key_queues(account))) {
    keep_only_token_bucket<KeyQueueRecord>(round, row);
  } else if (row.key.starts_with(keys::all_function_settings(account))) {
    if (!kv::try_decode<FunctionSettings>(row.value)) {
      kv::store(transaction, row.key, FunctionSettings{.paused = true});
      round.report_loss(fmt::format("function {} of account {} lost its settings, and is paused",
                                    quote(keys::key_queue_of(row.key).path.function),
                                    quote(account)));
    }
  } else if (row.key.starts_with(keys::environment_settings(account, ""))) {
    if (!kv::try_decode<EnvironmentSettings>(row.value)) {
      transaction.erase(row.key);
      round.report_loss(fmt::format("an environment of account {} lost its weight, under {}",
                                    quote(account), printable(row.key)));
    }
  } else if (!is_kept_by_repair(account, row.key)) {
    transaction.erase(row.key);
  }
}

void set_aside(kv::Transaction& transaction, const kv::KeyValue& row) {
  transaction.erase(row.key);
  transaction.put(keys::set_aside(row.key), row.value.substr(0, kv::kMaxValueBytes));
}

void reindex_job(RoundState& round, const std::string& account, const kv::KeyValue& row) {
  kv::Transaction& transaction = round.transaction();
  const JobName name = keys::job_of(row.key);

  if (std::optional<JobRecord> job = try_load_whole_job(transaction, name)) {
    restore_job(round, *job);
  } else if (name.id.starts_with(kRevokedLeaseMark)) {
    transaction.erase(row.key);
  } else {
    set_aside(transaction, row);
    ++round.events().set_aside;
    round.report_loss(fmt::format("job {} of account {} is damaged, and was set aside",
                                  quote(name.id), quote(account)));
  }
}

void set_aside_if_orphan(RoundState& round, const std::string& /*account*/,
                         const kv::KeyValue& chunk) {
  const std::optional<JobRecord> job = load_job(round.transaction(), keys::job_of_chunk(chunk.key));
  if (!job || !has_chunk(*job, chunk.key.back())) {
    set_aside(round.transaction(), chunk);
  }
}

void reindex_task(RoundState& round, const std::string& /*account*/, const kv::KeyValue& row) {
  if (const kv::Value value = round.transaction().get(row.key)) {
    restore_task(round.transaction(), round.timers(), {row.key, *value}, round.now());
  }
}

void reindex_schedule(RoundState& round, const std::string& account, const kv::KeyValue& row) {
  const ScheduleName name = keys::schedule_of(row.key);

  if (const std::optional<ScheduleRecord> schedule = try_decode_schedule(name, row.value)) {
    restore_schedule(round, name, *schedule);
  } else {
    set_aside(round.transaction(), row);
    round.report_loss(fmt::format("schedule {} of account {} is damaged, and was set aside",
                                  quote(name.id), quote(account)));
  }
}

void reindex_prerequisites(RoundState& round, const std::string& /*account*/,
                           const kv::KeyValue& row) {
  const JobName name = keys::job_of(row.key);
  if (decode_job(name, row.value).blocked_by > 0) {
    // The visit to an earlier job may have changed this one since the scan.
    JobRecord job = load_listed_job(round.transaction(), name);
    restore_prerequisites(round, job);
  }
}

void drop_stale_edge(RoundState& round, const std::string& /*account*/, const kv::KeyValue& row) {
  try {
    erase_edge_if_stale(round, keys::edge_of(row.key));
  } catch (const kv::Damage& damage) {
    if (damage.key() != row.key) {
      throw;
    }
    round.transaction().erase(row.key);
  }
}

// The timer may still be there, but a second one for a token bucket does no harm.
template <class Record>
void set_cleanup_timer(RoundState& round, const kv::KeyValue& row) {
  const Time cleanup_at = kv::decode<Record>(row.key, row.value).token_bucket.cleanup_at;
  if (cleanup_at != Time()) {
    round.timers().set(std::max(cleanup_at, round.now()), keys::key_queue_of(row.key));
  }
}

// An account that is not served here gets its timers from its move, or from its own repair.
void set_timer_if_lost(RoundState& round, const std::string& /*account*/, const kv::KeyValue& row) {
  const std::string account = keys::owner_of(row.key).value_or("");
  if (!round.owns(account)) {
    return;
  }

  if (row.key.starts_with(keys::functions(account))) {
    set_cleanup_timer<FunctionRecord>(round, row);
  } else if (row.key.starts_with(keys::all_key_queues(account))) {
    set_cleanup_timer<KeyQueueRecord>(round, row);
  } else if (row.key.starts_with(keys::jobs(account))) {
    JobRecord job = load_listed_job(round.transaction(), keys::job_of(row.key));
    if (job.has_timer() && !round.timers().lists(job.timer, job.name)) {
      move_timer(round, job, job.timer.at);
    }
  } else if (row.key.starts_with(keys::tasks(account))) {
    const auto task = kv::try_load<TaskRecord>(round.transaction(), row.key);
    if (!task || !round.timers().lists(task->timer, keys::task_of(row.key))) {
      reindex_task(round, account, row);
    }
  }
}

// The passes before this one go through the pointers and the timers.
constexpr std::size_t kFirstPassOverAccountData = 2;

std::vector<RepairPass> passes_of(const std::string& account) {
  if (account == kLostTimers) {
    return {{kv::KeyRange::starting_with(keys::all_account_data()), set_timer_if_lost}};
  }

  const auto all = kv::KeyRange::starting_with(keys::account_data(account));
  const auto jobs = kv::KeyRange::starting_with(keys::jobs(account));
  const auto payloads = kv::KeyRange::starting_with(keys::payloads(account));
  return {
      {kv::KeyRange::starting_with(keys::pointers()), drop_pointer},
      {kv::KeyRange::starting_with(keys::timers()), drop_from_timer},
      {{all.begin, jobs.begin}, drop_index},
      {{jobs.end, payloads.begin}, drop_index},
      {{payloads.end, all.end}, drop_index},
      {jobs, reindex_job},
      {payloads, set_aside_if_orphan},
      {kv::KeyRange::starting_with(keys::tasks(account)), reindex_task},
      {kv::KeyRange::starting_with(keys::schedules(account)), reindex_schedule},
      {jobs, reindex_prerequisites},
      {kv::KeyRange::starting_with(keys::all_edges(account)), drop_stale_edge},
  };
}

// Returns true at the end of the last pass.
bool advance_repair(RoundState& round, const std::string& account, RepairRecord& repair,
                    std::size_t bytes) {
  kv::Transaction& transaction = round.transaction();
  const std::vector<RepairPass> passes = passes_of(account);
  const std::size_t enough = transaction.bytes_touched() + bytes;

  while (repair.pass < passes.size()) {
    // At snapshot, or the work of other accounts would conflict with it. A visit to a record that
    // others may change reads it again.
    const auto& [range, visit] = passes[repair.pass];
    const std::vector<kv::KeyValue> rows =
        transaction.scan({std::max(range.begin, repair.cursor), range.end}, kRowsPerRepairScan,
                         kv::Isolation::kSnapshot);

    for (const kv::KeyValue& row : rows) {
      visit(round, account, row);
      repair.cursor = kv::key_after(row.key);
      if (transaction.bytes_touched() >= enough) {
        return false;
      }
    }
    if (rows.size() < kRowsPerRepairScan) {
      repair = {.pass = repair.pass + 1};
    }
  }
  return true;
}

// A repair that is under way starts again, since it may already have passed the damaged record.
void record_repair(RoundState& round, const std::string& account, std::size_t pass = 0) {
  round.transaction().put(keys::repair(account), kv::encode(RepairRecord{.pass = pass}));
  round.transaction().put(keys::repair_flag(), "");
  round.save();
}

// The search skips the accounts under repair, and one of those repairs may have set the lost timer.
// So they all start again.
void record_search_for_lost_timers(RoundState& round) {
  kv::Transaction& transaction = round.transaction();
  transaction.for_each(kv::KeyRange::starting_with(keys::repair("")), [&](const kv::KeyValue& row) {
    transaction.put(row.key, kv::encode(RepairRecord{}));
    return true;
  });
  record_repair(round, kLostTimers);
}

void replace_defaults(RoundState& round, const std::string& key) {
  kv::Transaction& transaction = round.transaction();
  if (kv::try_load<FunctionDefaults>(transaction, key)) {
    return;
  }

  kv::store(transaction, key, FunctionDefaults{.paused = true});
  if (round.has_directory()) {
    note_changed_globals(transaction);
    round.report_loss(fmt::format("function {} lost its defaults, and is paused",
                                  quote(key.substr(keys::defaults("").size()))));
  } else {
    note_damaged_globals(transaction);
  }
}

bool has_shard(kv::Reader& reader, ShardId id) {
  return kv::try_load<ShardRecord>(reader, keys::shard(id)).value_or(ShardRecord{}) !=
         ShardRecord{};
}

}  // namespace

bool begin_repair(RoundState& round, const std::string& damaged_key) {
  if (const std::optional<std::string> account = keys::owner_of(damaged_key)) {
    record_repair(round, *account);
  } else if (damaged_key.starts_with(keys::timers())) {
    round.transaction().erase(damaged_key);
    record_search_for_lost_timers(round);
  } else if (damaged_key.starts_with(keys::defaults(""))) {
    replace_defaults(round, damaged_key);
  } else {
    return restart_shared_count(round, damaged_key);
  }
  return true;
}

void begin_repair_of_account_data(RoundState& round, const std::string& account) {
  record_repair(round, account, kFirstPassOverAccountData);
}

bool continue_repair(RoundState& round, std::size_t bytes) {
  kv::Transaction& transaction = round.transaction();
  const std::string prefix = keys::repair("");

  std::vector<kv::KeyValue> repairs = transaction.scan(
      kv::KeyRange::starting_with(prefix), kRepairsAtOnce, kv::Isolation::kSerializable);
  if (repairs.empty() && round.has_repairs()) {
    transaction.erase(keys::repair_flag());
  }

  std::erase_if(repairs, [&](const kv::KeyValue& row) {
    return round.is_unreadable(row.key.substr(prefix.size()));
  });
  if (repairs.empty()) {
    return false;
  }

  const kv::KeyValue& row = repairs[round.random_index(repairs.size())];
  const std::string account = row.key.substr(prefix.size());
  auto repair = kv::try_decode<RepairRecord>(row.value).value_or(RepairRecord{});

  const bool is_needed = account == kLostTimers || round.owns_ignoring_repair(account);
  if (is_needed && !advance_repair(round, account, repair, bytes)) {
    transaction.put(row.key, kv::encode(repair));
    return true;
  }

  if (account != kLostTimers) {
    restart_shared_counts(round);
  }
  transaction.erase(row.key);
  round.announce_all();
  return true;
}

std::optional<AccountRecord> implied_record(kv::Reader& directory, const std::string& tier,
                                            const std::string& account) {
  const auto entry = kv::try_load<DirectoryEntry>(directory, keys::entry(account));
  if (!entry || entry->moving_to || !has_shard(directory, entry->shard) ||
      load_shard(directory, entry->shard).tier != tier) {
    return std::nullopt;
  }
  return AccountRecord{.ownership = Ownership::kOwned,
                       .shard = entry->shard,
                       .settings = {.paused = true},
                       .epoch = entry->epoch};
}

void restore_account(RoundState& round, const std::string& account,
                     const std::optional<AccountRecord>& implied) {
  kv::Transaction& transaction = round.transaction();
  const auto stored = kv::try_load<AccountRecord>(transaction, keys::account(account));

  // Another server may have come first, or the damage was in this tier's copy of the shard.
  if (!stored || (*stored != AccountRecord{} && !has_shard(transaction, stored->shard))) {
    if (!implied) {
      return;
    }
    if (!has_shard(transaction, implied->shard)) {
      note_damaged_globals(transaction);
      return;
    }
    kv::store(transaction, keys::account(account), *implied);
    round.report_loss(fmt::format("account {} lost its settings, and is paused", quote(account)));
  }

  record_repair(round, account);
  round.note_readable(account);
}

}  // namespace levee::queue
