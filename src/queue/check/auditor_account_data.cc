#include <bit>

#include "kv/codec.h"
#include "queue/check/auditor.h"
#include "queue/check/rules.h"
#include "queue/operations/dependencies.h"
#include "queue/schedules/schedule_records.h"
#include "queue/storage/attachments.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

// The half of the Auditor that examines the records in an account's own range.
namespace levee::queue {

namespace {

// The key of the bundle that a waiting job belongs in, by docs/queue.md. It is computed
// independently of KeyQueue.
std::string expected_bundle(const JobRecord& job) {
  BundlePosition position{.lane = static_cast<std::uint8_t>(2 * (kMaxPriority - job.priority)),
                          .due = job.due};
  position.lane += job.has_started && !job.key.empty() ? 0 : 1;

  static_assert(std::has_single_bit(kBundleSize));
  position.sequence = job.has_started ? job.arrival : job.arrival | (kBundleSize - 1);
  return keys::bundle(keys::bundles(job.path(), job.key), position);
}

std::uint8_t first_chunk_of_part(std::uint8_t index) {
  const auto next = std::ranges::upper_bound(kJobParts, static_cast<JobPart>(index));
  return std::to_underlying(*std::prev(next));
}

bool has_dependents_task(kv::Reader& reader, const std::string& account, std::uint64_t serial) {
  const auto has = [&](TaskKind kind) {
    return reader.get(keys::task(dependents_task(account, kind, serial))).has_value();
  };
  return has(TaskKind::kReleaseDependents) || has(TaskKind::kCancelDependents);
}

}  // namespace

void Auditor::examine_job_counts(const kv::KeyValue& row) {
  const auto counts = kv::decode<AccountJobCounts>(row.key, row.value);
  if (has_counted_leases(keys::owner_of(row.key).value_or(""))) {
    add(rule::kLeased, row.key, negated(counts.leased));
  }
  add(rule::kDead, row.key, negated(counts.dead));
  add(rule::kBacklog, row.key, negated(counts.backlog.value_or(0)));
  add(rule::kSchedules, row.key, negated(counts.schedules));
}

void Auditor::examine_function(const kv::KeyValue& row) {
  const FunctionPath path = keys::key_queue_of(row.key).path;
  require_key(row.key == keys::function(path));
  const auto record = kv::decode<FunctionRecord>(row.key, row.value);

  add(rule::kWaiting, row.key, negated(record.waiting));
  add(rule::kLeased, row.key, negated(record.leased));
  add(rule::kDead, row.key, negated(record.dead));
  add(rule::kBlocked, row.key, negated(record.blocked));
  add(rule::kKeyTurnCount, row.key, negated(record.round_robin.key_count));
  if (const std::optional<KeyTurn>& first = record.round_robin.first) {
    add(rule::kFirstKeyTurn, keys::key_turn(path, first->turn), -1, first->key);
  }
  add_key_queue({path, ""}, record.unkeyed);

  if (has_counted_backlog(path.account)) {
    add(rule::kBacklog, keys::job_counts(path.account), record.waiting);
    add(rule::kBacklog, keys::job_counts(path.account), record.blocked);
  }
  if (record.leased != 0 && has_counted_slots(path)) {
    add(rule::kSharedSlots, keys::shared_slot(path), record.leased);
  }

  require(record.pointer.has_value() == (record.waiting > 0),
          "a function must have a pointer exactly while it has waiting jobs");
  if (record.pointer && is_indexed(path.account)) {
    add(rule::kPointers, keys::pointer({*record.pointer, path}), +1);
    require(record.pointer->shard == record_of(path.account).shard,
            "a function's pointer is in another shard than its account");
  }
}

bool Auditor::has_counted_leases(const std::string& account) {
  return record_of(account).settings.concurrency.has_value();
}

bool Auditor::has_counted_backlog(const std::string& account) {
  if (!record_of(account).settings.max_backlog) {
    return false;
  }

  const auto counts = kv::try_load<AccountJobCounts>(reader_, keys::job_counts(account));
  return counts && counts->backlog;
}

void Auditor::examine_key_queue(const kv::KeyValue& row) {
  const KeyQueueName name = keys::key_queue_of(row.key);
  require_key(!name.key.empty() && row.key == keys::key_queue(name.path, name.key));
  add_key_queue(name, kv::decode<KeyQueueRecord>(row.key, row.value));
}

void Auditor::add_key_queue(const KeyQueueName& name, const KeyQueueRecord& record) {
  add(rule::kLeased, keys::key_queue(name.path, name.key), negated(record.leased));
  for (const BundlePosition& head : record.heads) {
    add(rule::kHeads, keys::bundle(keys::bundles(name.path, name.key), head), -1);
  }
  if (record.turn && !name.key.empty()) {
    add(rule::kKeyTurns, keys::key_turn(name.path, *record.turn), +1, name.key);
  }

  require(record.heads.empty() || record.turn || record.leased > 0,
          "a key has waiting jobs, and nothing that would give it a turn");
}

void Auditor::examine_key_turn(const kv::KeyValue& row) {
  const FunctionPath path = keys::key_queue_of(row.key).path;
  require_key(row.key.size() == keys::key_turn(path, {}).size());

  add(rule::kKeyTurns, row.key, -1, row.value);
  add(rule::kKeyTurnCount, keys::function(path), +1);
  if (is_first_under(keys::key_turns(path))) {
    add(rule::kFirstKeyTurn, row.key, +1, row.value);
  }
}

void Auditor::examine_bundle(const kv::KeyValue& row) {
  const KeyQueueName key_queue = keys::key_queue_of(row.key);
  const std::string bundles = keys::bundles(key_queue.path, ByteReader(key_queue.key).name());
  require_key(row.key.size() == keys::bundle(bundles, {}).size());

  if (is_first_under(keys::lane(bundles, keys::position_of(row.key).lane))) {
    add(rule::kHeads, row.key, +1);
  }

  const auto refs = kv::decode<Bundle>(row.key, row.value);
  require(!refs.empty(), "a bundle is empty");
  for (const QueuedJobRef& ref : refs) {
    add(rule::kBundles, row.key, -1, ref.id);
  }
}

void Auditor::examine_job(const kv::KeyValue& row) {
  const JobRecord job = decode_job(keys::job_of(row.key), row.value);

  add_stage(job);
  add_parts(job);
  add_dependencies(job);
  if (job.has_timer() && is_indexed(job.name.account)) {
    add(rule::kTimers, row.key + keys::timer(job.timer), +1, job.name.id);
  }
  if (!job.debounce_key.empty()) {
    add(rule::kDebounceIndex, keys::debounce_entry(job.path(), job.debounce_key), +1, job.name.id);
  }

  // Delayed jobs are counted on two scales: milliseconds and minutes.
  if (job.is_counted_as_delayed) {
    const auto minute = std::chrono::floor<std::chrono::minutes>(job.due).time_since_epoch();
    add(rule::kDelayedCounts, keys::delayed_count(job.path(), 0, to_unix_ms(job.due)), +1);
    add(rule::kDelayedCounts, keys::delayed_count(job.path(), 1, minute.count()), +1);
  }

  const bool waits = job.stage == Stage::kWaiting;
  const bool is_blocked = job.stage == Stage::kBlocked;
  require(waits || job.debounce_key.empty(), "a job that doesn't wait can still be debounced");
  require(waits || is_blocked || !job.may_expire, "a job that doesn't wait can still expire");
  require(job.stage == Stage::kDead || is_blocked == (job.blocked_by > 0),
          "a job must be blocked exactly while it has prerequisites left");
}

void Auditor::add_stage(const JobRecord& job) {
  const FunctionPath path = job.path();

  if (job.stage == Stage::kWaiting) {
    add(rule::kWaiting, keys::function(path), +1);
    add(rule::kBundles, expected_bundle(job), +1, job.name.id);
  } else if (job.stage == Stage::kBlocked) {
    add(rule::kBlocked, keys::function(path), +1);
  } else if (job.stage == Stage::kLeased) {
    if (has_counted_leases(path.account)) {
      add(rule::kLeased, keys::job_counts(path.account), +1);
    }
    add(rule::kLeased, keys::function(path), +1);
    add(rule::kLeased, keys::key_queue(path, job.key), +1);
  } else if (job.stage == Stage::kDead) {
    add(rule::kDead, keys::job_counts(path.account), +1);
    add(rule::kDead, keys::function(path), +1);
    add(rule::kDeadIndex, keys::dead_index_entry(job), +1, job.name.id);
  }
}

void Auditor::add_parts(const JobRecord& job) {
  const auto add_part = [&](JobPart part, std::size_t size, const std::string& small) {
    if (size != small.size()) {
      add(rule::kParts, keys::payload_chunk(job.name, std::to_underlying(part)),
          size - small.size(), job.name.id);
    }
  };

  add_part(JobPart::kPayload, job.payload_bytes, job.small_payload);
  add_part(JobPart::kResult, job.result.size, job.result.small);
  add_part(JobPart::kProgress, job.progress.size, job.progress.small);
  add_part(JobPart::kPrerequisites, job.prerequisites.size, job.prerequisites.small);
}

void Auditor::examine_payload_chunk(const kv::KeyValue& row) {
  const JobName job = keys::job_of_chunk(row.key);
  const std::uint8_t index = row.key.back();
  require_key(row.key == keys::payload_chunk(job, index));

  const std::uint8_t first = first_chunk_of_part(index);
  add(rule::kParts, keys::payload_chunk(job, first), -std::ssize(row.value), job.id);
  require(!is_counting_ || index == first || last_key_ == keys::payload_chunk(job, index - 1),
          "the chunk before this one is missing");
}

void Auditor::examine_dead_index_entry(const kv::KeyValue& row) {
  add(rule::kDeadIndex, row.key, -1, kv::decode<std::string>(row.key, row.value));
}

void Auditor::examine_delayed_count(const kv::KeyValue& row) {
  add(rule::kDelayedCounts, row.key, negated(kv::decode<std::int64_t>(row.key, row.value)));
}

void Auditor::examine_debounce_entry(const kv::KeyValue& row) {
  add(rule::kDebounceIndex, row.key, -1, kv::decode<std::string>(row.key, row.value));
}

// Edges that no task is consuming must have a prerequisite that has yet to end.
void Auditor::add_dependencies(const JobRecord& job) {
  const std::string& account = job.name.account;
  if (job.blocked_by > 0) {
    add(rule::kEdges, keys::job(job.name), job.blocked_by, job.name.id);
  }
  if (!job.has_dependents || job.has_ended() || has_dependents_task(reader_, account, job.serial)) {
    return;
  }

  const std::string edges = keys::edges(account, job.serial);
  if (!reader_.scan(kv::KeyRange::starting_with(edges), 1, kv::Isolation::kSnapshot).empty()) {
    add(rule::kPrerequisites, edges, +1);
  }
}

void Auditor::examine_edge(const kv::KeyValue& row) {
  const Edge edge = keys::edge_of(row.key);
  const JobName& name = edge.dependent_name;

  const std::string edges = keys::edges(name.account, edge.prerequisite);
  if (is_first_under(edges) && !has_dependents_task(reader_, name.account, edge.prerequisite)) {
    add(rule::kPrerequisites, edges, -1);
  }

  const auto dependent = try_decode_job(name, reader_.get(keys::job(name)).value_or(""));
  if (dependent && dependent->serial == edge.dependent && dependent->blocked_by > 0) {
    add(rule::kEdges, keys::job(name), -1, name.id);
  }
}

void Auditor::examine_schedule(const kv::KeyValue& row) {
  const ScheduleName name = keys::schedule_of(row.key);
  const ScheduleRecord schedule = decode_schedule(name, row.value);

  add(rule::kSchedules, keys::job_counts(name.account), +1);
  if (schedule.next_run != kNever) {
    add(rule::kScheduleTasks, row.key, +1, name.id);
  }
}

void Auditor::examine_task(const kv::KeyValue& row) {
  const TaskName name = keys::task_of(row.key);
  require_key(!name.id.empty() && name.kind <= TaskKind::kCancelDependents);
  const auto task = kv::decode<TaskRecord>(row.key, row.value);

  if (is_indexed(name.account)) {
    add(rule::kTaskTimers, row.key + keys::timer(task.timer), +1, name.id);
  }
  if (name.kind == TaskKind::kRunSchedule) {
    add(rule::kScheduleTasks, keys::schedule({name.account, name.id}), -1, name.id);
  }
}

}  // namespace levee::queue
