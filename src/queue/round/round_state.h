#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "queue/directory/assignment.h"
#include "queue/directory/directory.h"
#include "queue/directory/load.h"
#include "queue/scheduler/pool_schedulers.h"
#include "queue/storage/delayed_counts.h"
#include "queue/storage/function_queue.h"
#include "queue/storage/job_ids.h"
#include "queue/storage/shared_limits.h"
#include "queue/storage/timers.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {

// How many jobs each event has happened to.
struct EventCounts {
  std::int64_t enqueued = 0;
  std::int64_t leased = 0;
  std::int64_t completed = 0;
  std::int64_t failed = 0;
  std::int64_t expired = 0;
  std::int64_t released = 0;
  std::int64_t died = 0;
  std::int64_t cancelled = 0;
  std::int64_t redriven = 0;
  std::int64_t set_aside = 0;
  std::int64_t timed_out = 0;
  std::int64_t debounced = 0;
};

struct OpenAccount {
  AccountRecord& record;
  AccountJobCounts& job_counts;
  const std::string& pool;
  Scheduler& scheduler;  // The pool's scheduler.
  bool was_blocked = false;

  // Paused, or with all its slots in use.
  bool is_blocked() const;

  // Call it whenever one of the account's functions takes or frees a slot.
  void count_slots(std::int64_t change);
};

// The state of one round: a transaction that holds the steps of many requests. The steps share the
// records that they open, so an account or a function is read once and written once. `now` is the
// same throughout. If the transaction runs again, it gets a new RoundState.
class RoundState {
 public:
  struct Context {
    Directory* directory;  // Only the default tier's database has one.
    PoolSchedulers& schedulers;
    std::mt19937_64& random;
    bool is_shared;          // Then other servers need notices, and each read is a round trip.
    std::uint64_t queue_id;  // The same in all the databases of a queue.
    const std::set<std::string>& unreadable_accounts;  // Their own records are damaged.
    const ScheduledShards& scheduled_shards;
    Time started_at;  // When this server began to serve the tier.
  };

  struct Summary {
    EventCounts events;
    std::vector<Traffic> traffic;
    WakeNotice notice;
    std::vector<std::string> losses;             // What a repair couldn't save, for the log.
    std::vector<std::string> readable_accounts;  // Accounts whose own record has been restored.
    std::vector<std::uint64_t> finished_jobs;    // From `note_finished`: each name's `hash_of`.
  };

  RoundState(kv::Transaction& transaction, const Context& context, Time now);

  kv::Transaction& transaction() { return transaction_; }
  bool has_directory() const { return context_.directory != nullptr; }
  Directory& directory() { return *context_.directory; }
  PoolSchedulers& schedulers() { return context_.schedulers; }
  Timers& timers() { return timers_; }
  DelayedCounts& delayed_counts() { return delayed_counts_; }
  SharedLimits& shared_limits() { return shared_limits_; }
  EventCounts& events() { return summary_.events; }
  Time now() const { return now_; }
  Time started_at() const { return context_.started_at; }
  std::uint64_t queue_id() const { return context_.queue_id; }

  // A step may touch an account only after one of these has returned true. `serves` is also true of
  // a new account, if this database has the directory. `accepts_new_jobs` is `serves`, but false
  // while a move lags behind the account's changes. All are false for an account under repair.
  bool owns(const std::string& account);
  bool serves(const std::string& account);
  bool accepts_new_jobs(const std::string& account);

  // These are for repairs. An account whose own record is unreadable also counts as under repair.
  bool owns_ignoring_repair(const std::string& account);
  bool has_repairs();
  bool is_under_repair(const std::string& account);
  bool is_unreadable(const std::string& account) const;
  void note_readable(const std::string& account) { summary_.readable_accounts.push_back(account); }
  void report_loss(std::string loss) { summary_.losses.push_back(std::move(loss)); }

  // Fetches in one round trip what opening these would read.
  void prefetch(std::span<const FunctionPath> paths);
  bool is_shared() const { return context_.is_shared; }

  // Whether this server schedules the shard. A step may touch the accounts of any other, too.
  bool schedules(ShardId shard) const { return context_.scheduled_shards.schedules(shard); }

  // These references are valid until `save`. Opening a new account adds it to the directory.
  AccountRecord& record_of(const std::string& account);
  OpenAccount& account(const std::string& name);
  FunctionQueue& function(const FunctionPath& path);
  const FunctionDefaults& defaults(const std::string& function);
  Weights weights(const FunctionPath& path);

  // Saves first, because the open records were opened under the old settings.
  void change_settings(const std::string& account, const AccountSettings& settings);

  // Whether its defaults pause the function in every account. A FunctionQueue doesn't know of that
  // pause, so the schedulers go on hearing of its work, and can resume it without a read.
  bool is_paused(const std::string& function);

  // How many more jobs the account's `max_backlog` allows, counting this round's. None if it has no
  // such limit, which costs no read.
  std::optional<std::int64_t> backlog_room(const std::string& account);

  // Gives back the slots of shared limits that a path holds, when its account leaves the database.
  void release_shared_slots(const FunctionPath& path);

  // Wakes those on this server who wait for the job to end or die, once the round has committed.
  void note_finished(const JobName& job) { summary_.finished_jobs.push_back(hash_of(job)); }

  std::string make_job_id(const std::string& account) { return id_maker_.make(account); }
  std::uint64_t make_serial() { return context_.random() | 1U; }
  std::uint64_t make_lease_number() { return next_lease_++; }
  double random_jitter();  // From -1 to 1.
  std::size_t random_index(std::size_t count) { return context_.random() % count; }

  // Tells the schedulers and the shared limits about the functions that were opened since the last
  // call.
  void publish();

  // Makes every server's scheduler check a function again, or all functions. `save` does that by
  // itself for a function that has become ready sooner.
  void announce(const FunctionPath& path);
  void announce_all() { summary_.notice.needs_rescan = true; }

  // Makes every server's schedulers check again which functions are paused.
  void announce_defaults();

  // Makes `save` tell those who claim a function's shared limit when it next has room.
  void announce_shared_limit(const std::string& function) { changed_limits_.insert(function); }

  // Tells the scheduler that granted the lease, on whichever server.
  void change_lease(const LeaseChange& change);

  // Publishes, and then writes and closes every open record. Records can be opened again
  // afterwards.
  void save();

  // Saves for the last time.
  Summary close();

 private:
  struct OpenFunction {
    OpenAccount& account;
    FunctionQueue queue;
    const bool has_shared_slots;
    bool is_published = true;
    std::optional<Weights> weights;

    OpenFunction(RoundState& round, OpenAccount& owner, const FunctionPath& path);
  };

  // What the round has read of one account.
  struct TouchedAccount {
    const std::string name;
    kv::OpenRecord<AccountRecord> record;

    // These are read when the account is opened.
    kv::OpenRecord<AccountJobCounts> job_counts;
    std::optional<OpenAccount> open;
    std::map<FunctionPath, OpenFunction> functions;

    TouchedAccount(kv::Reader& reader, std::string account);
  };

  TouchedAccount& touch(const std::string& account);
  OpenAccount& open_account(TouchedAccount& account);
  OpenFunction& open_function(const FunctionPath& path);
  bool has_open(const FunctionPath& path) const;

  bool is_new(const std::string& account);
  const std::string& pool_of(const std::string& account, ShardId shard);
  bool needs_notice(ShardId shard);
  void add_hint(const OpenFunction& function);
  FunctionSettings settings_of(const FunctionPath& path);
  void set_shared_slots(const FunctionPath& path, std::int64_t leased);

  void save_function(OpenFunction& function);
  void save_job_counts(TouchedAccount& account);
  void save_shared_limits();

  kv::Transaction& transaction_;
  const Context context_;
  const Time now_;

  Timers timers_;
  DelayedCounts delayed_counts_;
  SharedLimits shared_limits_;
  kv::WriteBackCache<FunctionDefaults> defaults_;

  std::deque<TouchedAccount> accounts_;
  absl::flat_hash_map<std::string_view, TouchedAccount*> accounts_by_name_;
  std::vector<OpenFunction*> unpublished_;
  std::map<ShardId, std::string> pools_of_shards_;
  std::set<std::string> copying_out_;
  std::set<std::string> changed_limits_;
  std::optional<bool> has_repairs_;
  std::optional<bool> is_assignment_current_;

  JobIdMaker id_maker_;
  std::uint64_t next_lease_;
  Summary summary_;
};

}  // namespace levee::queue
