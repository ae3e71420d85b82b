#pragma once

#include <map>
#include <string>

#include "kv/kv.h"
#include "queue/check/zero_sum_checker.h"
#include "queue/storage/records.h"

namespace levee::queue {

// One pass of an audit. Records that must agree share a sum: one record adds what it implies of the
// others, and they subtract the same. So in an intact database every sum is zero.
class Auditor {
 public:
  Auditor(kv::Reader& reader, ZeroSumChecker& sums) : reader_(reader), sums_(sums) {}

  // Call it for every record, in key order. Throws Abort for a record that is wrong by itself.
  void examine(const kv::KeyValue& row);

 private:
  using Examine = void (Auditor::*)(const kv::KeyValue&);

  // The method for each kind of record, by the letters of a key that name the kind.
  static const std::map<std::string, Examine>& examiners();

  template <class Record>
  void examine_format(const kv::KeyValue& row);
  void examine_numbers(const kv::KeyValue& row);

  // Repairs.
  void examine_flag(const kv::KeyValue& row);
  void examine_repair(const kv::KeyValue& row);
  void examine_set_aside(const kv::KeyValue& row);

  // The records outside an account's data.
  void examine_wake_log(const kv::KeyValue& row);
  void examine_notice(const kv::KeyValue& row);
  void examine_entry(const kv::KeyValue& row);
  void examine_member(const kv::KeyValue& row);
  void examine_move(const kv::KeyValue& row);
  void examine_shard(const kv::KeyValue& row);
  void examine_account(const kv::KeyValue& row);
  void examine_dirty_log_page(const kv::KeyValue& row);
  void examine_pointer(const kv::KeyValue& row);
  void examine_timer(const kv::KeyValue& row);
  void examine_shared_limit(const kv::KeyValue& row);
  void examine_shared_slot(const kv::KeyValue& row);

  // An account's data.
  void examine_job_counts(const kv::KeyValue& row);
  void examine_function(const kv::KeyValue& row);
  void examine_key_queue(const kv::KeyValue& row);
  void examine_key_turn(const kv::KeyValue& row);
  void examine_bundle(const kv::KeyValue& row);
  void examine_job(const kv::KeyValue& row);
  void examine_payload_chunk(const kv::KeyValue& row);
  void examine_dead_index_entry(const kv::KeyValue& row);
  void examine_delayed_count(const kv::KeyValue& row);
  void examine_debounce_entry(const kv::KeyValue& row);
  void examine_edge(const kv::KeyValue& row);
  void examine_schedule(const kv::KeyValue& row);
  void examine_task(const kv::KeyValue& row);

  void add_key_queue(const KeyQueueName& name, const KeyQueueRecord& record);
  void add_stage(const JobRecord& job);
  void add_parts(const JobRecord& job);
  void add_dependencies(const JobRecord& job);
  void add(std::string_view rule, std::string_view key, std::int64_t amount,
           std::string_view name = "");

  const AccountRecord& record_of(const std::string& account);

  // Whether the account's pointers and timers should be here now. During parts of a move they
  // aren't.
  bool is_indexed(const std::string& account);

  // Whether these counts, which exist only under a limit, should be complete now.
  bool has_counted_leases(const std::string& account);
  bool has_counted_backlog(const std::string& account);
  bool has_counted_slots(const FunctionPath& path);

  // Whether the last record had another prefix than this.
  bool is_first_under(const std::string& prefix) const { return !last_key_.starts_with(prefix); }

  kv::Reader& reader_;
  ZeroSumChecker& sums_;
  std::string last_key_;
  bool is_counting_ = true;  // False for the records of an account that is only partly here.

  std::optional<std::string> looked_up_;
  AccountRecord looked_up_record_;
};

}  // namespace levee::queue
