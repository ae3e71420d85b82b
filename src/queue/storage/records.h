#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "queue/job.h"
#include "queue/schedule.h"
#include "queue/settings.h"
#include "queue/storage/token_bucket.h"

// What the queue stores. keys.h says where, and docs/queue.md says why.
namespace levee::queue {

// How many jobs share one record of an index. This is what keeps the writes for a job few.
inline constexpr std::size_t kBundleSize = 64;

using ShardId = std::int64_t;

// Every database has a copy of every shard's record.
struct ShardRecord {
  ShardId id = 0;
  std::string tier;
  std::string pool;
  bool is_draining = false;

  auto fields(this auto& self) { return std::tie(self.id, self.tier, self.pool, self.is_draining); }
  bool operator==(const ShardRecord&) const = default;
};

// Whether a database owns an account. At most one database ever has it as kOwned or kCopyingOut.
enum class Ownership {
  kAbsent,
  kOwned,
  kCopyingOut,  // Still served here. The keys that change go into its dirty-key log.
  kFrozen,      // Being handed over. It will never change here again.
  kCopyingIn,   // Being copied here, and not served yet.
};

// The pages of a dirty-key log that the target of the move may not have yet.
struct DirtyLogExtent {
  std::int64_t first = 0;
  std::int64_t end = 0;
  std::int64_t room_bytes = 0;  // Once this is used up, new jobs are slowed down.

  auto fields(this auto& self) { return std::tie(self.first, self.end, self.room_bytes); }
  bool operator==(const DirtyLogExtent&) const = default;
};

// Every transaction that touches an account reads this, to check that the database owns the
// account.
struct AccountRecord {
  Ownership ownership = Ownership::kAbsent;
  ShardId shard = 0;
  AccountSettings settings;

  std::int64_t epoch = 0;             // The number of the last move that touched this record.
  std::optional<std::string> cursor;  // The next key for that move to copy, index or erase.
  std::int64_t batches_applied = 0;   // While copying in.
  DirtyLogExtent dirty_log;           // While copying out.

  bool is_served() const {
    return ownership == Ownership::kOwned || ownership == Ownership::kCopyingOut;
  }
  bool has_full_dirty_log() const {
    return ownership == Ownership::kCopyingOut && dirty_log.room_bytes <= 0;
  }

  auto fields(this auto& self) {
    return std::tie(self.ownership, self.shard, self.settings, self.epoch, self.cursor,
                    self.batches_applied, self.dirty_log);
  }
  bool operator==(const AccountRecord&) const = default;
};

// These change often, so they are not in the account's record, which seldom changes.
struct AccountJobCounts {
  std::int64_t leased = 0;  // It is kept only while the account has a `concurrency`.
  std::int64_t dead = 0;

  // The jobs that wait or are blocked. It is kept only while the account has a `max_backlog`, and
  // is counted from the functions' records when it is needed and absent.
  std::optional<std::int64_t> backlog;

  std::int64_t schedules = 0;

  static constexpr std::size_t kCommonFields = 2;
  auto fields(this auto& self) {
    return std::tie(self.leased, self.dead, self.backlog, self.schedules);
  }
  bool operator==(const AccountJobCounts&) const = default;
};

// Where a bundle is in its key queue. A lane holds one priority, highest first, and either the jobs
// that have been started before or those that have not.
struct BundlePosition {
  std::uint8_t lane = 0;
  Time due;
  std::int64_t sequence = 0;

  auto fields(this auto& self) { return std::tie(self.lane, self.due, self.sequence); }
  auto operator<=>(const BundlePosition&) const = default;
};

// A waiting job, in its bundle.
struct QueuedJobRef {
  std::string id;
  std::size_t bytes = 0;  // Roughly what the job adds to a reply.

  auto fields(this auto& self) { return std::tie(self.id, self.bytes); }
  bool operator==(const QueuedJobRef&) const = default;
};

using Bundle = std::vector<QueuedJobRef>;

// A position in a function's round robin of keys.
struct Turn {
  Time at;
  std::int64_t sequence = 0;

  auto fields(this auto& self) { return std::tie(self.at, self.sequence); }
  auto operator<=>(const Turn&) const = default;
};

// A key and its turn. Each key that could start a job, now or later, has one.
struct KeyTurn {
  Turn turn;
  std::string key;

  auto fields(this auto& self) { return std::tie(self.turn, self.key); }
  bool operator==(const KeyTurn&) const = default;
};

// The jobs of one key, or a function's jobs without a key.
struct KeyQueueRecord {
  std::vector<BundlePosition> heads;  // The first bundle of each lane that has one, by lane.
  std::int64_t leased = 0;
  TokenBucket token_bucket;
  std::optional<Turn> turn;  // None while the queue is empty or has all its slots in use.

  auto fields(this auto& self) {
    return std::tie(self.heads, self.leased, self.token_bucket, self.turn);
  }
  bool operator==(const KeyQueueRecord&) const = default;
};

struct RoundRobinRecord {
  std::int64_t key_count = 0;  // How many keys have a turn.
  std::optional<KeyTurn> first;
  std::int64_t next_sequence = 0;
  std::vector<std::string> new_keys;  // The last few keys to arrive, newest last.
  bool new_key_is_next = false;

  auto fields(this auto& self) {
    return std::tie(self.key_count, self.first, self.next_sequence, self.new_keys,
                    self.new_key_is_next);
  }
  bool operator==(const RoundRobinRecord&) const = default;
};

// Where a function's pointer is: in which shard's index, and under which time.
struct PointerPosition {
  ShardId shard = 0;
  Time due;

  auto fields(this auto& self) { return std::tie(self.shard, self.due); }
  bool operator==(const PointerPosition&) const = default;
};

struct FunctionRecord {
  std::int64_t waiting = 0;
  std::int64_t leased = 0;
  std::int64_t dead = 0;
  TokenBucket token_bucket;

  std::int64_t bundles_opened = 0;
  Time last_arrival;
  std::optional<PointerPosition> pointer;

  KeyQueueRecord unkeyed;
  RoundRobinRecord round_robin;
  JobLimits turn_limits;                   // The key limits that decided the keys' turns.
  std::optional<std::string> review_from;  // After those changed: the first key not yet reviewed.

  std::int64_t blocked = 0;  // These are in no key queue, and not among the `waiting`.

  static constexpr std::size_t kCommonFields = 11;
  auto fields(this auto& self) {
    return std::tie(self.waiting, self.leased, self.dead, self.token_bucket, self.bundles_opened,
                    self.last_arrival, self.pointer, self.unkeyed, self.round_robin,
                    self.turn_limits, self.review_from, self.blocked);
  }
  bool operator==(const FunctionRecord&) const = default;
};

// Says that a scheduler has a job and a worker waiting for a function's shared limit. It belongs to
// whichever server schedules the shard.
struct LimitClaim {
  std::string pool;
  ShardId shard = 0;
  double level = 0;  // The rank of the account that is next there. The least goes first.

  auto fields(this auto& self) { return std::tie(self.pool, self.shard, self.level); }
  bool operator==(const LimitClaim&) const = default;
};

// The state of a function's limits over all the accounts of one tier.
struct SharedLimitRecord {
  std::int64_t leased = 0;  // Always the sum of the function's slot records.
  TokenBucket token_bucket;

  // No job starts until this equals the defaults' `limited_since`, and there is no cursor.
  Time counted_for;
  std::optional<std::string> cursor;  // The next key for the count to read.

  // These decide only who goes next. See operations/shared_turns.h.
  Time reached_at;  // About when a lease last found no room.
  std::vector<LimitClaim> claims;
  double highest_level = 0;

  auto fields(this auto& self) {
    return std::tie(self.leased, self.token_bucket, self.counted_for, self.cursor, self.reached_at,
                    self.claims, self.highest_level);
  }
  bool operator==(const SharedLimitRecord&) const = default;
};

struct TimerId {
  Time at;
  std::uint64_t number = 0;

  auto fields(this auto& self) { return std::tie(self.at, self.number); }
  bool operator==(const TimerId&) const = default;

  // The order of their record keys, in which the number is signed.
  auto operator<=>(const TimerId& other) const {
    return std::pair(at, static_cast<std::int64_t>(number)) <=>
           std::pair(other.at, static_cast<std::int64_t>(other.number));
  }
};

struct KeyQueueName {
  FunctionPath path;
  std::string key;

  auto fields(this auto& self) { return std::tie(self.path, self.key); }
  bool operator==(const KeyQueueName&) const = default;
};

// A task is work of one account that a timer starts, and that is done in bounded pieces.
enum class TaskKind : std::uint8_t {
  kRunSchedule,        // Its ID is the schedule's.
  kReleaseDependents,  // Its ID is the serial number of a job that has completed, in hex.
  kCancelDependents,   // The same, for a job that was cancelled.
};

struct TaskName {
  std::string account;
  TaskKind kind = TaskKind::kRunSchedule;
  std::string id;

  auto fields(this auto& self) { return std::tie(self.account, self.kind, self.id); }
  bool operator==(const TaskName&) const = default;
};

// The key says what to do, so a damaged value can be replaced by a timer for now.
struct TaskRecord {
  TimerId timer;
  std::string cursor;  // Where its next piece begins. To begin again without it is only slower.

  auto fields(this auto& self) { return std::tie(self.timer, self.cursor); }
  bool operator==(const TaskRecord&) const = default;
};

// It has a task for `next_run`, unless that is kNever.
struct ScheduleRecord {
  ScheduleSettings settings;
  Time anchor;    // The times of `every` are whole intervals after this.
  Time next_run;  // The first time not yet run or skipped. It is kNever while paused.
  std::optional<Time> last_run_at;
  std::string last_job_id;

  auto fields(this auto& self) {
    return std::tie(self.settings, self.anchor, self.next_run, self.last_run_at, self.last_job_id);
  }
};

enum class TimerKind {
  kExpiry,      // Ends leases, so jobs and slots wait for it.
  kCleanUp,     // Only erases records that are no longer needed.
  kBackground,  // Runs tasks, and expires jobs that never started. It fires in a large step.
};

struct TimerRecord {
  std::vector<JobName> jobs;  // Jobs whose lease expires, or whose ended record is erased.
  std::vector<KeyQueueName> key_queues;  // Idle queues, kept only for their token bucket.

  // These decide how soon it fires and on which server, but never what it does. A timer from format
  // 1 has the defaults, whatever it lists.
  TimerKind kind = TimerKind::kExpiry;
  ShardId shard = 0;  // That of the first account that it was set for.

  std::vector<TaskName> tasks;

  std::size_t size() const { return jobs.size() + key_queues.size() + tasks.size(); }

  static constexpr std::size_t kCommonFields = 4;
  auto fields(this auto& self) {
    return std::tie(self.jobs, self.key_queues, self.kind, self.shard, self.tasks);
  }
  bool operator==(const TimerRecord&) const = default;
};

enum class Stage { kWaiting, kLeased, kDead, kCompleted, kCancelled, kBlocked };

// A part of a job that can be large, other than its payload. See storage/attachments.h.
struct Attachment {
  std::size_t size = 0;
  std::string small;  // A large one is in chunks of its own.

  auto fields(this auto& self) { return std::tie(self.size, self.small); }
  bool operator==(const Attachment&) const = default;
};

// A job that another waits for. An ID can be used again, but a serial number can't.
struct Prerequisite {
  std::string id;
  std::uint64_t serial = 0;  // 0 if it had already completed.

  auto fields(this auto& self) { return std::tie(self.id, self.serial); }
  bool operator==(const Prerequisite&) const = default;
};

// Says that a job has yet to hear of a prerequisite's end. All of it is in the record's key. It is
// stale, and only to be erased, if the dependent has ended or has another serial number.
struct Edge {
  std::uint64_t prerequisite = 0;  // Its serial number.
  std::uint64_t dependent = 0;     // The same.
  JobName dependent_name;
};

// A lease that ends without its worker knowing, by a cancel or by expiry, is revoked. It then has a
// JobRecord of its own, whose `last_error` is the answer to that worker's reports. The record is
// kLeased while it holds the slots of a cancelled job, and after that kCancelled, for a day.
//
// Its ID is this control character and the lease's number. So no client can name it, and it sorts
// before every job.
inline constexpr char kRevokedLeaseMark = '\x01';

struct JobRecord {
  JobName name;  // From the key: not stored again.
  std::string environment;
  std::string function;
  std::string key;
  bool id_is_chosen = false;
  std::uint8_t priority = 0;
  std::optional<std::int64_t> max_attempts;
  Time enqueued_at;

  Stage stage = Stage::kWaiting;
  std::int64_t attempt = 1;
  Time due;
  std::int64_t arrival = 0;  // Orders a key queue's jobs that are due at the same time.
  bool has_started = false;
  bool is_counted_as_delayed = false;
  std::uint64_t lease = 0;  // The number of its latest lease.
  TimerId timer;            // When the lease expires or the record is erased, or when the job died.
  std::string last_error;

  bool payload_is_binary = false;
  std::size_t payload_bytes = 0;
  std::string small_payload;  // A large one is in chunks of its own, which a lease doesn't rewrite.

  std::optional<JobMessage> message;  // It is kept after the job has ended.

  Attachment result;
  Attachment progress;
  bool is_shown_after_end = false;  // Even though Levee made its ID.

  std::optional<Duration> timeout;
  std::optional<Time> times_out_at;  // While it is leased with a timeout. Its timer is no later.
  Duration time_allowed{0};          // That timeout, as the settings may change meanwhile.

  std::optional<Time> expires_at;
  bool may_expire = false;  // Until it starts, dies or ends. Its timer is then for `expires_at`.

  std::string debounce_key;    // Until it starts, dies or ends. The debounce index then lists it.
  std::string debounced_into;  // The record only remembers an ID, and is kCancelled.

  std::optional<JobSchedule> schedule;

  std::uint64_t serial = 0;  // Random. Only a dependent or a prerequisite has one.
  bool has_dependents = false;
  std::int64_t blocked_by = 0;  // Its edges as a dependent. A job that has expired can have some.
  Attachment prerequisites;     // An encoded list of Prerequisite, while `blocked_by` isn't 0.

  FunctionPath path() const { return {name.account, environment, function}; }
  bool has_ended() const { return stage == Stage::kCompleted || stage == Stage::kCancelled; }
  bool has_timer() const { return stage == Stage::kLeased || has_ended() || may_expire; }

  // Otherwise the record is kept only to answer `after` and those who wait for the job.
  bool is_shown() const { return !has_ended() || id_is_chosen || is_shown_after_end; }

  bool is_revoked_lease() const { return name.id.starts_with(kRevokedLeaseMark); }

  static constexpr std::size_t kCommonFields = 20;
  auto fields(this auto& self) {
    return std::tie(
        self.environment, self.function, self.key, self.id_is_chosen, self.priority,
        self.max_attempts, self.enqueued_at, self.stage, self.attempt, self.due, self.arrival,
        self.has_started, self.is_counted_as_delayed, self.lease, self.timer, self.last_error,
        self.payload_is_binary, self.payload_bytes, self.small_payload, self.message, self.result,
        self.progress, self.is_shown_after_end, self.timeout, self.times_out_at, self.time_allowed,
        self.expires_at, self.may_expire, self.debounce_key, self.debounced_into, self.schedule,
        self.serial, self.has_dependents, self.blocked_by, self.prerequisites);
  }
};

}  // namespace levee::queue
