#pragma once

#include <map>
#include <optional>
#include <string>

#include "kv/write_back_cache.h"
#include "queue/storage/key_queue.h"
#include "queue/storage/key_round_robin.h"
#include "queue/storage/records.h"
#include "queue/storage/timers.h"

namespace levee::queue {

// When a function can next start a job, and since when its longest-waiting key queue has been
// ready.
struct Readiness {
  Time ready_at = kNever;
  Time waiting_since = kNever;
};

// One tenant's function during one transaction: its key queues, their round robin, and the limits
// of the function and its keys. A slot is one unit of a concurrency limit. Slots are counted in the
// transaction that grants or ends a lease, so they can't leak.
class FunctionQueue {
 public:
  // `settings` are those in force, defaults included.
  FunctionQueue(kv::Transaction& transaction, FunctionPath path, FunctionSettings settings,
                Time now);
  FunctionQueue(const FunctionQueue&) = delete;

  const FunctionPath& path() const { return path_; }
  const FunctionSettings& settings() const { return settings_; }
  Readiness readiness() const;

  // Whether a scheduler that last looked before this transaction would now sleep too long.
  bool is_ready_sooner() const;

  // The due time for a job that arrives without one: now, unless a clock has stepped back.
  Time arrival_time();

  void append(JobRecord& job);
  void put_back(const JobRecord& job);
  void remove(const JobRecord& job);

  // Adds a job that has not ended, in the state that its record has. Repairs and merges use this.
  void restore(const JobRecord& job);

  // Takes the next job that the limits allow to start, and a slot for it. The work of one call is
  // bounded, so it may return nothing although `readiness` still says that a job is ready.
  std::optional<QueuedJobRef> start_next();
  void free_slot(const std::string& key);

  void count_dead(std::int64_t change) { record_.dead += change; }
  void count_blocked(std::int64_t change) { record_.blocked += change; }

  std::int64_t leased() const { return record_.leased; }

  // By how much this transaction has changed the number of jobs that wait or are blocked.
  std::int64_t backlog_change() const;

  // How many jobs this transaction has added or started: the measure of load.
  std::int64_t traffic() const { return traffic_; }

  // Opens a key queue. Saving drops one that is open and no longer needed.
  KeyQueue& key_queue(const std::string& key);

  // Writes the changes, and keeps the function's pointer in `shard` up to date. Call it once, last.
  void save(ShardId shard, Timers& timers);

 private:
  const JobLimits& limits_of(const std::string& key) const;
  Time ready_at(const std::string& key);
  QueuedJobRef start_from(const std::string& key);

  void update_turn(const std::string& key);
  void review_some_turns();

  void save_pointer(ShardId shard);
  void clean_up_bucket(TokenBucket& token_bucket, const JobLimits& limits, const std::string& key,
                       Timers& timers);

  kv::Transaction& transaction_;
  const FunctionPath path_;
  const FunctionSettings settings_;
  const Time now_;

  const std::string record_key_;
  kv::OpenRecord<FunctionRecord> open_record_;
  kv::WriteBackCache<KeyQueueRecord> key_queue_records_;
  FunctionRecord& record_;
  KeyRoundRobin round_robin_;
  std::map<std::string, KeyQueue> key_queues_;
  const Time initial_ready_at_;
  const std::int64_t initial_backlog_;
  std::int64_t traffic_ = 0;
};

}  // namespace levee::queue
