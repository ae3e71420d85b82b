#include "queue/moves/move_steps.h"

#include "base/bytes.h"
#include "queue/operations/transitions.h"
#include "queue/storage/dirty_log.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"
#include "queue/storage/tasks.h"

namespace levee::queue {
namespace {

// An account isn't frozen while its dirty-key log is longer than this, which bounds its pause.
constexpr std::int64_t kDirtyLogRoomInSteps = 16;

// Copying a record is less work than indexing or erasing it.
constexpr std::size_t kStepsPerCopyBatch = 4;

// A move's steps read and write records directly, so what other steps have open is written first.
AccountRecord& moving_record(RoundState& round, const Move& move) {
  round.save();
  return round.record_of(move.account);
}

bool is_yet_to_move(const AccountRecord& record, const Move& move) {
  return record.ownership == Ownership::kOwned && record.epoch < move.epoch;
}

bool is_at(const AccountRecord& record, const Move& move, Ownership ownership) {
  return record.ownership == ownership && record.epoch == move.epoch;
}

// Reads the next rows under the prefixes, which are sorted. After the last it drops the cursor.
std::vector<kv::KeyValue> read_next_rows(kv::Reader& reader,
                                         const std::vector<std::string>& prefixes,
                                         std::optional<std::string>& cursor, std::size_t bytes) {
  std::vector<kv::KeyValue> rows;
  for (const std::string& prefix : prefixes) {
    kv::ScanChunk chunk = reader.scan_chunk({std::max(prefix, *cursor), prefix_end(prefix)}, bytes);
    std::ranges::move(chunk.rows, std::back_inserter(rows));

    if (chunk.next) {
      cursor = std::move(chunk.next);
      return rows;
    }
  }
  cursor.reset();
  return rows;
}

// A task's record is small, so a step meets many, and each may have a timer of its own.
void prefetch_timers_of_tasks(RoundState& round, const Move& move,
                              std::span<const kv::KeyValue> rows) {
  const std::string tasks = keys::tasks(move.account);
  std::set<std::string> timer_keys;
  for (const kv::KeyValue& row : rows) {
    const auto task =
        row.key.starts_with(tasks) ? kv::try_decode<TaskRecord>(row.value) : std::nullopt;
    if (task) {
      timer_keys.insert(keys::timer(task->timer));
    }
  }
  round.transaction().prefetch({timer_keys.begin(), timer_keys.end()});
}

// Adds the records that the dirty-key log's first pages list, except those that the copy has yet to
// reach. Returns their size.
std::size_t add_dirty_keys(kv::Reader& source, const Move& move, const DirtyLogExtent& dirty_log,
                           std::size_t bytes, CopyBatch& batch) {
  std::size_t added = 0;

  batch.dirty_log_end = dirty_log.first;
  while (batch.dirty_log_end < dirty_log.end && added < bytes) {
    auto page =
        kv::load<DirtyLogPage>(source, keys::dirty_log_page(move.account, batch.dirty_log_end++));
    std::erase_if(page.keys, [&](const std::string& key) {
      return (batch.cursor && key >= *batch.cursor) || batch.records.contains(key);
    });

    // A value may have grown since the page was written.
    std::size_t page_bytes = 0;
    std::vector<kv::Value> values = source.get_many(page.keys);
    for (std::size_t index = 0; index < values.size(); ++index) {
      page_bytes += page.keys[index].size() + (values[index] ? values[index]->size() : 0);
      batch.records[page.keys[index]] = std::move(values[index]);
    }
    added += std::max<std::size_t>(page.bytes, page_bytes);
  }
  return added;
}

void index_job(RoundState& round, JobRecord job) {
  if (job.has_timer()) {
    move_timer(round, job, job.timer.at);
  }
}

void index_token_bucket(RoundState& round, const TokenBucket& token_bucket,
                        const KeyQueueName& key_queue) {
  if (token_bucket.cleanup_at != Time()) {
    round.timers().set(std::max(token_bucket.cleanup_at, round.now()), key_queue);
  }
}

void index_function(RoundState& round, const kv::KeyValue& row, bool was_copied) {
  const KeyQueueName key_queue = keys::key_queue_of(row.key);
  round.announce(key_queue.path);  // Saving it moves its pointer.
  if (was_copied) {
    index_token_bucket(round, kv::decode<FunctionRecord>(row.key, row.value).token_bucket,
                       key_queue);
  }
}

// The timer of a job that is damaged is dropped when it fires.
void unindex_job(RoundState& round, const kv::KeyValue& row) {
  const std::optional<JobRecord> job = try_decode_job(keys::job_of(row.key), row.value);
  if (job && job->has_timer()) {
    round.timers().clear(job->timer, job->name);
  }
  if (job && job->stage == Stage::kLeased) {
    round.change_lease({job->lease});
  }
}

void unindex_function(RoundState& round, const kv::KeyValue& row) {
  kv::Transaction& transaction = round.transaction();
  const FunctionPath path = keys::key_queue_of(row.key).path;
  round.schedulers().forget(path, round.now());
  round.release_shared_slots(path);

  if (const auto function = kv::try_decode<FunctionRecord>(row.value); !function) {
    transaction.for_each(kv::KeyRange::starting_with(keys::pointers()),
                         [&](const kv::KeyValue& pointer) {
                           if (keys::pointer_of(pointer.key).path == path) {
                             transaction.erase(pointer.key);
                           }
                           return true;
                         });
  } else if (function->pointer) {
    transaction.erase(keys::pointer({*function->pointer, path}));
  }
}

}  // namespace

void change_shard(RoundState& round, const Move& move) {
  AccountRecord& record = moving_record(round, move);
  if (is_yet_to_move(record, move)) {
    record.shard = move.to;
    record.epoch = move.epoch;
    record.cursor = "";
  }
}

void begin_copy_out(RoundState& round, const Move& move, std::size_t bytes) {
  AccountRecord& record = moving_record(round, move);
  if (is_yet_to_move(record, move)) {
    record.ownership = Ownership::kCopyingOut;
    record.epoch = move.epoch;
    record.dirty_log = {.room_bytes = kDirtyLogRoomInSteps * static_cast<std::int64_t>(bytes)};
  }
}

TargetState read_target_state(kv::Reader& target, const Move& move) {
  return {kv::load<AccountRecord>(target, keys::account(move.account)),
          kv::load<std::int64_t>(target, keys::departures())};
}

void begin_copy_in(RoundState& round, const Move& move, const TargetState& seen) {
  AccountRecord& record = moving_record(round, move);
  if (record.ownership == Ownership::kAbsent &&
      kv::load<std::int64_t>(round.transaction(), keys::departures()) == seen.departures) {
    record = {
        .ownership = Ownership::kCopyingIn, .shard = move.to, .epoch = move.epoch, .cursor = ""};
  }
}

std::optional<CopyBatch> read_copy_batch(kv::Reader& source, const Move& move,
                                         const TargetState& seen, std::size_t bytes) {
  const auto record = kv::load<AccountRecord>(source, keys::account(move.account));
  const bool is_frozen = is_at(record, move, Ownership::kFrozen);
  if (!is_frozen && !is_at(record, move, Ownership::kCopyingOut)) {
    return std::nullopt;
  }

  CopyBatch batch{.number = seen.record.batches_applied, .cursor = seen.record.cursor};
  const std::size_t room = kStepsPerCopyBatch * bytes;
  const std::size_t changes = add_dirty_keys(source, move, record.dirty_log, room, batch);

  // The account may grow by as much as its log is trimmed, so the copy must advance by more than
  // that.
  if (batch.cursor) {
    const std::vector prefixes{keys::account_data(move.account)};
    for (kv::KeyValue& row : read_next_rows(source, prefixes, batch.cursor, room + changes)) {
      batch.records[row.key] = std::move(row.value);
    }
  }

  if (is_frozen && !batch.cursor && batch.dirty_log_end == record.dirty_log.end) {
    batch.settings = record.settings;
  }
  return batch;
}

bool apply_copy_batch(RoundState& round, const Move& move, const CopyBatch& batch) {
  AccountRecord& record = moving_record(round, move);
  if (!is_at(record, move, Ownership::kCopyingIn) || record.batches_applied != batch.number) {
    return false;
  }

  for (const auto& [key, value] : batch.records) {
    if (value) {
      round.transaction().put(key, *value);
    } else {
      round.transaction().erase(key);
    }
  }
  record.cursor = batch.cursor;
  ++record.batches_applied;

  if (batch.settings) {
    record = {.ownership = Ownership::kOwned,
              .shard = move.to,
              .settings = *batch.settings,
              .epoch = move.epoch,
              .cursor = ""};
  }
  return true;
}

void acknowledge_copy_batch(RoundState& round, const Move& move, const CopyBatch& batch) {
  AccountRecord& record = moving_record(round, move);
  const bool is_copying_out = is_at(record, move, Ownership::kCopyingOut);
  if (!is_copying_out && !is_at(record, move, Ownership::kFrozen)) {
    return;
  }

  trim_dirty_log(round.transaction(), move.account, record.dirty_log, batch.dirty_log_end);
  if (is_copying_out && !batch.cursor && !record.has_full_dirty_log()) {
    record.ownership = Ownership::kFrozen;
    record.cursor = "";
  }
}

bool index_some(RoundState& round, const Move& move, std::size_t bytes) {
  AccountRecord& record = moving_record(round, move);
  if (!is_at(record, move, Ownership::kOwned) || !record.cursor) {
    return true;
  }

  const std::string functions = keys::functions(move.account);
  const std::string jobs = keys::jobs(move.account);
  const std::string tasks = keys::tasks(move.account);
  const bool was_copied = load_shard(round.transaction(), move.from).tier !=
                          load_shard(round.transaction(), move.to).tier;
  const std::vector<std::string> prefixes =
      was_copied ? std::vector{functions, jobs, tasks, keys::all_key_queues(move.account)}
                 : std::vector{functions};

  const auto rows = read_next_rows(round.transaction(), prefixes, record.cursor, bytes);
  prefetch_timers_of_tasks(round, move, rows);

  for (const kv::KeyValue& row : rows) {
    if (row.key.starts_with(functions)) {
      index_function(round, row, was_copied);
    } else if (row.key.starts_with(jobs)) {
      index_job(round, decode_job(keys::job_of(row.key), row.value));
    } else if (row.key.starts_with(tasks)) {
      restore_task(round.transaction(), round.timers(), row, round.now());
    } else {
      index_token_bucket(round, kv::decode<KeyQueueRecord>(row.key, row.value).token_bucket,
                         keys::key_queue_of(row.key));
    }
  }
  return !record.cursor;
}

bool erase_some(RoundState& round, const Move& move, std::size_t bytes) {
  AccountRecord& record = moving_record(round, move);
  if (!is_at(record, move, Ownership::kFrozen)) {
    return true;
  }

  kv::Transaction& transaction = round.transaction();
  const std::string functions = keys::functions(move.account);
  const std::string jobs = keys::jobs(move.account);
  const std::string tasks = keys::tasks(move.account);
  const std::vector prefixes{keys::account_data(move.account), keys::dirty_log(move.account)};

  const auto rows = read_next_rows(transaction, prefixes, record.cursor, bytes);
  prefetch_timers_of_tasks(round, move, rows);

  for (const kv::KeyValue& row : rows) {
    transaction.erase(row.key);

    if (row.key.starts_with(jobs)) {
      unindex_job(round, row);
    } else if (row.key.starts_with(functions)) {
      unindex_function(round, row);
    } else if (row.key.starts_with(tasks)) {
      clear_timer_of_task(round.timers(), row);
    }
  }
  if (record.cursor) {
    return false;
  }

  record = {};
  kv::store(transaction, keys::departures(),
            kv::load<std::int64_t>(transaction, keys::departures()) + 1);
  return true;
}

}  // namespace levee::queue
