#include "queue/check/auditor.h"

#include <absl/cleanup/cleanup.h>

#include "kv/codec.h"
#include "queue/check/rules.h"
#include "queue/directory/assignment.h"
#include "queue/directory/directory.h"
#include "queue/directory/identity.h"
#include "queue/directory/load.h"
#include "queue/storage/dirty_log.h"
#include "queue/storage/keys.h"
#include "queue/storage/shared_limits.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {

namespace {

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
      {kind_of(keys::delayed_counts("", 0, 0)), &Auditor::examine_delayed_count},
      {kind_of(keys::debounce_index("")), &Auditor::examine_debounce_entry},
      {kind_of(keys::all_edges("")), &Auditor::examine_edge},
      {kind_of(keys::schedules("")), &Auditor::examine_schedule},
      {kind_of(keys::tasks("")), &Auditor::examine_task},
      {kind_of(keys::shared_limits()), &Auditor::examine_shared_limit},
      {kind_of(keys::all_shared_slots()), &Auditor::examine_shared_slot},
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

void Auditor::examine_set_aside(const kv::KeyValue& row) {
  if (row.key.starts_with(keys::set_aside(keys::schedules(account_in(row.key))))) {
    throw kv::Abort("a damaged schedule was set aside, and stays until it is replaced or deleted");
  }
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
  const auto timer = kv::decode<TimerRecord>(row.key, row.value);

  for (const JobName& job : timer.jobs) {
    if (is_indexed(job.account)) {
      add(rule::kTimers, keys::job(job) + row.key, -1, job.id);
    }
  }
  for (const TaskName& task : timer.tasks) {
    if (is_indexed(task.account)) {
      add(rule::kTaskTimers, keys::task(task) + row.key, -1, task.id);
    }
  }
}

void Auditor::examine_shared_limit(const kv::KeyValue& row) {
  require_key(row.key.size() > keys::shared_limits().size());
  add(rule::kSharedSum, row.key, negated(kv::decode<SharedLimitRecord>(row.key, row.value).leased));
}

void Auditor::examine_shared_slot(const kv::KeyValue& row) {
  const FunctionPath path = keys::path_of_slot(row.key);
  require_key(row.key == keys::shared_slot(path));
  const auto slots = kv::decode<std::int64_t>(row.key, row.value);

  add(rule::kSharedSum, keys::shared_limit(path.function), slots);
  if (has_counted_slots(path)) {
    add(rule::kSharedSlots, row.key, negated(slots));
  }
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

// Damage to the two records that this reads is reported when their own turn comes.
bool Auditor::has_counted_slots(const FunctionPath& path) {
  const auto defaults = kv::try_load<FunctionDefaults>(reader_, keys::defaults(path.function));
  if (!defaults || !defaults->shared_limits.concurrency || !is_indexed(path.account)) {
    return false;
  }

  const auto limit = kv::try_load<SharedLimitRecord>(reader_, keys::shared_limit(path.function));
  return limit && is_counted(*limit, *defaults);
}

}  // namespace levee::queue
