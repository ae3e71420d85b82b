#include "queue/check/auditor.h"

#include <absl/cleanup/cleanup.h>

#include "kv/codec.h"
#include "queue/directory/assignment.h"
#include "queue/directory/directory.h"
#include "queue/directory/identity.h"
#include "queue/directory/load.h"
#include "queue/storage/dirty_log.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {
namespace {

// The records that must agree. The first of each pair adds its amounts, and the second subtracts
// them.
namespace rule {
constexpr std::string_view kBundles = "waiting jobs and their key's bundles";
constexpr std::string_view kHeads = "a lane's first bundle and its key's record";
constexpr std::string_view kWaiting = "waiting jobs and their function's count";
constexpr std::string_view kLeased = "leased jobs and the slots in use";
constexpr std::string_view kDead = "dead jobs and their count";
constexpr std::string_view kDeadIndex = "dead jobs and their index";
constexpr std::string_view kTimers = "jobs and their timers";
constexpr std::string_view kPayloads = "a payload's size and its chunks";
constexpr std::string_view kDelayedCounts = "delayed jobs and their counts";
constexpr std::string_view kKeyTurns = "keys and their turns";
constexpr std::string_view kKeyTurnCount = "turns and their function's count";
constexpr std::string_view kFirstKeyTurn = "the first turn and its function's record";
constexpr std::string_view kPointers = "functions and their pointers";
constexpr std::string_view kDirtyLog = "an account's record and its dirty-key log";
constexpr std::string_view kMembers = "the directory and a shard's accounts";
constexpr std::string_view kAccountCount = "the directory and a shard's count";
constexpr std::string_view kMoves = "the directory and the list of moves";
}  // namespace rule

void require(bool condition, const char* problem) {
  if (!condition) {
    throw kv::Abort(problem);
  }
}

void require_key(bool is_well_formed) {
  require(is_well_formed, "a key of the queue is damaged");
}

// Negates without overflow, since a damaged amount may be the lowest integer.
std::int64_t negated(std::int64_t amount) {
  return static_cast<std::int64_t>(-static_cast<std::uint64_t>(amount));
}

bool is_account_data(std::string_view key) {
  return key.starts_with(keys::all_account_data());
}

// The name that follows a key's first letter.
std::string account_in(std::string_view key) {
  return std::string(ByteReader(key.substr(1)).name());
}

std::string kind_of(const std::string& key) {
  if (is_account_data(key)) {
    const std::size_t after_name = std::min(keys::account_data(account_in(key)).size(), key.size());
    return key.front() + key.substr(after_name, 1);
  }

  const bool has_kinds = key.starts_with(keys::directory()) || key.starts_with(keys::globals()) ||
                         key.starts_with(keys::metadata());
  return key.substr(0, has_kinds ? 2 : 1);
}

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

}  // namespace

const std::map<std::string, Auditor::Examine>& Auditor::examiners() {
  static const std::map<std::string, Examine> kByKind = {
      {kind_of(keys::entries()), &Auditor::examine_entry},
      {kind_of(keys::members(0)), &Auditor::examine_member},
      {kind_of(keys::moves()), &Auditor::examine_move},
      {kind_of(keys::account_counts()), &Auditor::examine_numbers},
      {kind_of(keys::load_reports()), &Auditor::examine_format<LoadReport>},
      {kind_of(keys::rebalancings()), &Auditor::examine_numbers},
      {kind_of(keys::tier("")), &Auditor::examine_format<std::uint64_t>},
      {kind_of(keys::defaults("")), &Auditor::examine_format<FunctionDefaults>},
      {kind_of(keys::shards()), &Auditor::examine_shard},
      {kind_of(keys::format()), &Auditor::examine_numbers},
      {kind_of(keys::identity()), &Auditor::examine_format<Identity>},
      {kind_of(keys::wake_key()), &Auditor::examine_numbers},
      {kind_of(keys::wake_logs()), &Auditor::examine_wake_log},
      {kind_of(keys::notice(keys::wake_log(0), 0)), &Auditor::examine_notice},
      {kind_of(keys::globals_version()), &Auditor::examine_numbers},
      {kind_of(keys::departures()), &Auditor::examine_numbers},
      {kind_of(keys::assignment()), &Auditor::examine_format<Assignment>},
      {kind_of(keys::assignment_version()), &Auditor::examine_numbers},
      {kind_of(keys::heartbeats()), &Auditor::examine_format<Heartbeat>},
      {kind_of(keys::repair_flag()), &Auditor::examine_flag},
      {kind_of(keys::repair("")), &Auditor::examine_repair},
      {kind_of(keys::all_set_aside("")), &Auditor::examine_set_aside},
      {kind_of(keys::accounts()), &Auditor::examine_account},
      {kind_of(keys::dirty_log("")), &Auditor::examine_dirty_log_page},
      {kind_of(keys::pointers()), &Auditor::examine_pointer},
      {kind_of(keys::timer({})), &Auditor::examine_timer},
      {kind_of(keys::job_counts("")), &Auditor::examine_job_counts},
      {kind_of(keys::environment_settings("", "")), &Auditor::examine_format<EnvironmentSettings>},
      {kind_of(keys::function_settings({})), &Auditor::examine_format<FunctionSettings>},
      {kind_of(keys::functions("")), &Auditor::examine_function},
      {kind_of(keys::all_key_queues("")), &Auditor::examine_key_queue},
      {kind_of(keys::key_turns({})), &Auditor::examine_key_turn},
      {kind_of(keys::bundles({}, "")), &Auditor::examine_bundle},
      {kind_of(keys::jobs("")), &Auditor::examine_job},
      {kind_of(keys::payload_chunk({}, 0)), &Auditor::examine_payload_chunk},
      {kind_of(keys::dead_index("")), &Auditor::examine_dead_index_entry},
      {kind_of(keys::delayed_count("", 0, 0)), &Auditor::examine_delayed_count},
  };
  return kByKind;
}

void Auditor::examine(const kv::KeyValue& row) {
  const absl::Cleanup remember = [&] { last_key_ = row.key; };

  const auto examiner = examiners().find(kind_of(row.key));
  require(examiner != examiners().end(), "a record is of no kind that the queue has");

  is_counting_ = true;
  if (is_account_data(row.key)) {
    const AccountRecord& owner = record_of(account_in(row.key));
    require(owner.ownership != Ownership::kAbsent, "a record belongs to no account");
    is_counting_ = owner.is_served();
  }
  (this->*examiner->second)(row);
}

template <class Record>
void Auditor::examine_format(const kv::KeyValue& row) {
  kv::decode<Record>(row.key, row.value);
}

void Auditor::examine_numbers(const kv::KeyValue& row) {
  ByteReader reader(row.value);
  do {
    reader.varint();
    require(reader.ok(), "a record of the queue is damaged");
  } while (!reader.at_end());
}

void Auditor::examine_flag(const kv::KeyValue& row) {
  require(row.value.empty(), "a record of the queue is damaged");
}

void Auditor::examine_repair(const kv::KeyValue& /*row*/) {
  throw kv::Abort("the repair of some damage has not ended, and goes on when the server starts");
}

void Auditor::examine_set_aside(const kv::KeyValue& /*row*/) {
  throw kv::Abort("a damaged job was set aside, and stays until its ID is cancelled");
}

void Auditor::examine_wake_log(const kv::KeyValue& row) {
  require_key(row.key == keys::wake_log(row.key.back()));
  examine_numbers(row);
}

void Auditor::examine_notice(const kv::KeyValue& row) {
  require_key(row.key.size() == keys::notice(keys::wake_log(0), 0).size());
  kv::decode<WakeNotice>(row.key, row.value);
}

void Auditor::examine_entry(const kv::KeyValue& row) {
  const std::string account = row.key.substr(keys::entries().size());
  const auto entry = kv::decode<DirectoryEntry>(row.key, row.value);

  add(rule::kMembers, keys::member(entry.shard, account), +1);
  add(rule::kAccountCount, keys::account_count(entry.shard), +1);
  if (entry.moving_to) {
    const Move expected{account, entry.shard, *entry.moving_to, entry.epoch};
    add(rule::kAccountCount, keys::account_count(*entry.moving_to), +1);
    add(rule::kMoves, keys::move(account), +1, kv::encode(expected));
  }
}

void Auditor::examine_member(const kv::KeyValue& row) {
  add(rule::kMembers, row.key, -1);
}

void Auditor::examine_move(const kv::KeyValue& row) {
  add(rule::kMoves, row.key, -1, row.value);
}

void Auditor::examine_shard(const kv::KeyValue& row) {
  const ShardId id = kv::decode<ShardRecord>(row.key, row.value).id;
  require_key(row.key == keys::shard(id));

  if (const kv::Value value = reader_.get(keys::account_count(id))) {
    const auto count = kv::decode<AccountCountRecord>(keys::account_count(id), *value);
    require(count.shard == id, "a shard has another's count");
    add(rule::kAccountCount, keys::account_count(id), negated(count.accounts));
  }
}

void Auditor::examine_account(const kv::KeyValue& row) {
  const auto record = kv::decode<AccountRecord>(row.key, row.value);
  require(record.ownership > Ownership::kAbsent && record.ownership <= Ownership::kCopyingIn,
          "an account's ownership is invalid");
  load_shard(reader_, record.shard);

  if (record.ownership == Ownership::kCopyingOut) {
    const std::string dirty_log = keys::dirty_log(row.key.substr(keys::accounts().size()));
    add(rule::kDirtyLog, dirty_log, record.dirty_log.end);
    add(rule::kDirtyLog, dirty_log, negated(record.dirty_log.first));
  }
}

void Auditor::examine_dirty_log_page(const kv::KeyValue& row) {
  kv::decode<DirtyLogPage>(row.key, row.value);

  const std::string account = account_in(row.key);
  if (record_of(account).ownership != Ownership::kFrozen) {
    add(rule::kDirtyLog, keys::dirty_log(account), -1);
  }
}

void Auditor::examine_pointer(const kv::KeyValue& row) {
  const keys::Pointer pointer = keys::pointer_of(row.key);
  require_key(row.key == keys::pointer(pointer));

  if (is_indexed(pointer.path.account)) {
    add(rule::kPointers, row.key, -1);
  }
}

void Auditor::examine_timer(const kv::KeyValue& row) {
  require_key(row.key.size() == keys::timer({}).size());

  for (const JobName& job : kv::decode<TimerRecord>(row.key, row.value).jobs) {
    if (is_indexed(job.account)) {
      add(rule::kTimers, keys::job(job) + row.key, -1, job.id);
    }
  }
}

void Auditor::examine_job_counts(const kv::KeyValue& row) {
  const auto counts = kv::decode<AccountJobCounts>(row.key, row.value);
  add(rule::kLeased, row.key, negated(counts.leased));
  add(rule::kDead, row.key, negated(counts.dead));
}

void Auditor::examine_function(const kv::KeyValue& row) {
  const FunctionPath path = keys::key_queue_of(row.key).path;
  require_key(row.key == keys::function(path));
  const auto record = kv::decode<FunctionRecord>(row.key, row.value);

  add(rule::kWaiting, row.key, negated(record.waiting));
  add(rule::kLeased, row.key, negated(record.leased));
  add(rule::kDead, row.key, negated(record.dead));
  add(rule::kKeyTurnCount, row.key, negated(record.round_robin.key_count));
  if (const std::optional<KeyTurn>& first = record.round_robin.first) {
    add(rule::kFirstKeyTurn, keys::key_turn(path, first->turn), -1, first->key);
  }
  add_key_queue({path, ""}, record.unkeyed);

  require(record.pointer.has_value() == (record.waiting > 0),
          "a function must have a pointer exactly while it has waiting jobs");
  if (record.pointer && is_indexed(path.account)) {
    add(rule::kPointers, keys::pointer({*record.pointer, path}), +1);
    require(record.pointer->shard == record_of(path.account).shard,
            "a function's pointer is in another shard than its account");
  }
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
  const std::string account = account_in(row.key);
  const JobRecord job = decode_job(keys::job_of(row.key), row.value);

  add_stage(job);
  add(rule::kPayloads, row.key, job.payload_bytes - job.small_payload.size(), job.name.id);
  if (job.has_timer() && is_indexed(account)) {
    add(rule::kTimers, row.key + keys::timer(job.timer), +1, job.name.id);
  }

  // Delayed jobs are counted on two scales: milliseconds and minutes.
  if (job.is_counted_as_delayed) {
    const auto minute = std::chrono::floor<std::chrono::minutes>(job.due).time_since_epoch();
    add(rule::kDelayedCounts, keys::delayed_count(account, 0, to_unix_ms(job.due)), +1);
    add(rule::kDelayedCounts, keys::delayed_count(account, 1, minute.count()), +1);
  }
}

void Auditor::add_stage(const JobRecord& job) {
  const FunctionPath path = job.path();

  if (job.stage == Stage::kWaiting) {
    add(rule::kWaiting, keys::function(path), +1);
    add(rule::kBundles, expected_bundle(job), +1, job.name.id);
  } else if (job.stage == Stage::kLeased) {
    add(rule::kLeased, keys::job_counts(path.account), +1);
    add(rule::kLeased, keys::function(path), +1);
    add(rule::kLeased, keys::key_queue(path, job.key), +1);
  } else if (job.stage == Stage::kDead) {
    add(rule::kDead, keys::job_counts(path.account), +1);
    add(rule::kDead, keys::function(path), +1);
    add(rule::kDeadIndex, keys::dead_index_entry(job), +1, job.name.id);
  }
}

void Auditor::examine_payload_chunk(const kv::KeyValue& row) {
  const JobName job = keys::job_of_chunk(row.key);
  const std::uint8_t index = row.key.back();
  require_key(row.key == keys::payload_chunk(job, index));
  add(rule::kPayloads, keys::job(job), -std::ssize(row.value), job.id);

  require(!is_counting_ || index == 0 || last_key_ == keys::payload_chunk(job, index - 1),
          "the chunk of a payload before this one is missing");
}

void Auditor::examine_dead_index_entry(const kv::KeyValue& row) {
  add(rule::kDeadIndex, row.key, -1, kv::decode<std::string>(row.key, row.value));
}

void Auditor::examine_delayed_count(const kv::KeyValue& row) {
  add(rule::kDelayedCounts, row.key, negated(kv::decode<std::int64_t>(row.key, row.value)));
}

void Auditor::add(std::string_view rule, std::string_view key, std::int64_t amount,
                  std::string_view name) {
  if (is_counting_) {
    sums_.add(rule, key, name, amount);
  }
}

const AccountRecord& Auditor::record_of(const std::string& account) {
  if (looked_up_ != account) {
    looked_up_record_ = kv::load<AccountRecord>(reader_, keys::account(account));
    looked_up_ = account;
  }
  return looked_up_record_;
}

// An absent account should have no pointers or timers, which the same sums check.
bool Auditor::is_indexed(const std::string& account) {
  const AccountRecord& record = record_of(account);
  return record.ownership == Ownership::kAbsent || (record.is_served() && !record.cursor);
}

}  // namespace levee::queue
