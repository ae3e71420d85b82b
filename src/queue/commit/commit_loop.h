#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <stop_token>

#include "base/clock.h"
#include "base/metrics.h"
#include "base/signal.h"
#include "queue/commit/commit_metrics.h"
#include "queue/commit/inbox.h"
#include "queue/commit/job_waiters.h"
#include "queue/commit/level_queries.h"
#include "queue/commit/pointer_scan.h"
#include "queue/commit/timer_sweeper.h"
#include "queue/commit/wake_listener.h"
#include "queue/options.h"
#include "queue/round/round_state.h"

namespace levee::queue {

// The waiting long polls. A pool can span tiers, so any tier may wake them.
using Waiters = std::map<WorkerGroupName, Signal>;

// Group commit for one tier's database. Requests submit steps, and the loop runs them in rounds. A
// round is one transaction that holds the steps which arrived during the round before, so the
// busier the tier, the more requests share a commit.
//
// A round that meets a damaged record is run again, once a repair has begun that keeps its steps
// away from that record. Where there is none, only the step that met it fails.
//
// It belongs to one event loop. A round's body runs on the engine's thread, and meanwhile the event
// loop touches neither the schedulers nor that round's steps.
class CommitLoop {
 public:
  // Runs on the engine's thread, and again if the round has to be repeated.
  using Step = std::function<void(RoundState&)>;

  // What a server's commit loops share.
  struct Context {
    Clock& clock;
    Metrics& metrics;
    const Options& options;
    Waiters& waiters;
    JobWaiters& job_waiters;
    LoadMeter& load;
  };

  CommitLoop(std::string name, kv::Kv& kv, const Context& context, std::uint64_t seed);

  const std::string& name() const { return name_; }
  kv::Kv& kv() const { return kv_; }
  bool has_directory() const { return name_ == kDefaultName; }

  // Runs rounds until the stop, and then finishes the steps that were submitted.
  Task<> run(std::stop_token stop);

  // Returns when the step's round has committed. Steps run in order of arrival, except that
  // small ones go first, and that those of one account don't wait for another account's backlog.
  Task<Result<>> submit(Step step, StepOrigin origin = {});

  // Makes it check whether there is work for the waiters.
  void check_waiters() { activity_.notify_one(); }

  // Makes the schedulers read all the pointers again, before the next round.
  void rescan();

  // The latest assignment that this server has read. The loop switches to its shards in that before
  // the next round. A tier that isn't shared has an empty one.
  const Assignment& assignment() const { return assignment_; }
  void set_assignment(Assignment assignment);

  // Whether this server schedules the shard. A round's body may call it too.
  bool schedules(ShardId shard) const { return scheduled_shards_.schedules(shard); }

  LevelQueries& levels() { return levels_; }

  // How many jobs each shard has enqueued or leased here since the last call, if the tier is
  // shared.
  std::map<ShardId, std::int64_t> take_traffic() { return std::exchange(traffic_, {}); }

  // Whether the tier has had a shard in that pool. A rescan may be about to find one.
  bool has_pool(const std::string& pool) const { return pool_names_.contains(pool); }
  bool is_rescanning() const { return rescans_done_ < rescans_wanted_; }

  // Whether its last transaction failed. It tries another within a second.
  bool is_failing() const { return is_failing_; }

  // The accounts that it doesn't serve because their own records are damaged.
  const std::set<std::string>& unreadable_accounts() const { return unreadable_accounts_; }

 private:
  struct Request {
    Step step;
    Result<>* result = nullptr;
    Callback resume;
    std::size_t bytes = 0;
    bool is_large = false;
  };

  // What the last run of a round's body did.
  struct RoundOutcome;

  Task<> run_rounds(std::stop_token stop);
  void apply_notices();
  bool has_pointers_to_read() const;
  Task<Result<>> read_pointers();
  void apply_pointers(PointerPage& page, const ScheduledShards& scheduled_shards);
  void set_scheduled_shards(ScheduledShards scheduled_shards);

  void submit_background_step();
  void end_background_step();

  void admit_steps(std::size_t bytes);
  Task<> run_round();
  void take_steps(RoundState& round, RoundOutcome& outcome);
  Task<Result<>> transact(RoundOutcome& outcome, Step work);
  void fence_lost_commit(kv::Transaction& transaction) const;
  void note_commit(const RoundOutcome& outcome);

  Task<> work_around_damage(const RoundOutcome& outcome);
  Task<bool> isolate_damage(const kv::Damage& damage);
  Task<> repair_some();

  void wake_waiters(Time now);
  void answer_level_queries(Time now);
  void answer(std::size_t count, const Result<>& result);

  const std::string name_;
  kv::Kv& kv_;
  const Context context_;
  const Time started_at_;
  std::uint64_t queue_id_ = 0;  // Read with the pointers, so before the first round.
  std::mt19937_64 random_;
  PoolSchedulers schedulers_;
  std::set<std::string> pool_names_;  // A copy that the event loop may read during a round.

  Inbox<Request> small_steps_;
  Inbox<Request> large_steps_;
  bool has_run_only_small_ = false;  // In the last round.
  std::deque<Request> admitted_;     // This round's steps, then those that it had no room for.
  Signal activity_;
  WakeListener wake_listener_;
  LevelQueries levels_;

  Assignment assignment_;
  ScheduledShards scheduled_shards_;  // It changes only between rounds.
  bool has_lost_commit_ = false;
  std::map<ShardId, std::int64_t> traffic_;

  std::int64_t rescans_wanted_ = 1;
  std::int64_t rescans_done_ = 0;
  bool is_failing_ = false;
  bool has_stopped_ = false;
  TimerSweeper sweeper_{[this](ShardId shard) { return schedules(shard); }};

  std::optional<Result<>> background_step_;  // Its result. None unless one waits or runs.

  bool is_repairing_ = false;
  std::set<std::string> unreadable_accounts_;
  std::set<std::string> damaged_keys_;  // Those met since a round last ran to its end.

  CommitMetrics metrics_;
};

}  // namespace levee::queue
