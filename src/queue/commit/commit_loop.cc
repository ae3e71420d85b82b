#include "queue/commit/commit_loop.h"

#include <spdlog/spdlog.h>

#include "base/loop.h"
#include "base/text.h"
#include "queue/commit/background_step.h"
#include "queue/format/upgrade.h"
#include "queue/operations/lease.h"
#include "queue/repair/repair.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxWaitingSteps = 50'000;
constexpr std::size_t kWaitersPerWake = 16;

// A round takes no further step once it has done this much, which keeps it a few milliseconds long.
constexpr std::size_t kRoundBytes = 256 << 10;

// How many bytes of enqueues are admitted to a round: enough to fill it, but few enough that a
// later request doesn't wait long behind them.
constexpr std::size_t kAdmittedBytes = kRoundBytes;
constexpr std::size_t kEverything = std::numeric_limits<std::size_t>::max();

// The longest sleep, and the pause after the engine has failed.
constexpr Duration kTickInterval = 1s;

// The pause between background steps while the engine can't keep up with the writes.
constexpr Duration kCongestedBackgroundPause = 50ms;

}  // namespace

struct CommitLoop::RoundOutcome {
  bool has_reached_steps = false;
  std::size_t steps_taken = 0;
  bool has_seen_repairs = false;
  TimerChanges timers;
  RoundState::Summary summary;
  std::optional<kv::Damage> damage;  // The damage that aborted it.
};

CommitLoop::CommitLoop(std::string name, kv::Kv& kv, const Context& context, std::uint64_t seed)
    : name_(std::move(name)),
      kv_(kv),
      context_(context),
      started_at_(context.clock.now()),
      random_(seed),
      small_steps_(kMaxWaitingSteps),
      large_steps_(kMaxWaitingSteps),
      wake_listener_(kv, context.clock, activity_),
      levels_(context.clock, activity_),
      metrics_(context.metrics) {}

Task<> CommitLoop::run(std::stop_token stop) {
  std::vector<Task<>> tasks;
  tasks.push_back(run_rounds(stop));
  if (kv_.is_shared()) {
    tasks.push_back(wake_listener_.run(stop));
  }
  co_await run_all(std::move(tasks));
}

Task<Result<>> CommitLoop::submit(Step step, StepOrigin origin) {
  if (has_stopped_) {
    co_return fail(Code::kUnavailable, "the queue is shutting down");
  }
  Inbox<Request>& inbox = origin.is_large() ? large_steps_ : small_steps_;
  if (!inbox.has_room_for(origin.account)) {
    const std::string whose = origin.account.empty() ? "" : " of account " + quote(origin.account);
    co_return fail(Code::kResourceExhausted, "the queue has too many requests{} waiting", whose);
  }

  Result<> result;
  co_await suspend([&](Callback resume) {
    inbox.push(origin,
               {std::move(step), &result, std::move(resume), origin.bytes, origin.is_large()});
    activity_.notify_one();
  });
  co_return result;
}

void CommitLoop::rescan() {
  ++rescans_wanted_;
  activity_.notify_one();
}

void CommitLoop::set_assignment(Assignment assignment) {
  assignment_ = std::move(assignment);
  activity_.notify_one();
}

Task<> CommitLoop::run_rounds(std::stop_token stop) {
  const auto has_steps = [this] {
    return !small_steps_.empty() || !large_steps_.empty() || !admitted_.empty();
  };

  while (!stop.stop_requested() || has_steps()) {
    if (is_repairing_) {
      co_await repair_some();
    }

    apply_notices();
    if (const Result<> read = co_await read_pointers(); !read) {
      is_failing_ = true;
      admit_steps(kEverything);
      answer(admitted_.size(), read);
      answer_level_queries(context_.clock.now());
      co_await activity_.wait_for(context_.clock, kTickInterval, stop);
      continue;
    }

    const Time now = context_.clock.now();
    const Time next_wake =
        std::min({schedulers_.advance(now), sweeper_.next_at(), sweeper_.next_background_at()});
    wake_waiters(now);
    answer_level_queries(now);
    schedulers_.prune(now);

    if (!background_step_ && sweeper_.next_background_at() <= now && !stop.stop_requested()) {
      submit_background_step();
    }
    if (has_steps() || sweeper_.next_at() <= now) {
      co_await run_round();
    } else if (!has_pointers_to_read() && !wake_listener_.has_notices() && !is_repairing_) {
      co_await activity_.wait_for(context_.clock, std::min(next_wake - now, kTickInterval), stop);
    }
  }

  has_stopped_ = true;
  for (auto& [name, waiters] : context_.waiters) {
    waiters.notify_all();
  }
}

// This runs between rounds. Otherwise a round that read the database before the change could
// overwrite what the notice says.
void CommitLoop::apply_notices() {
  const Time now = context_.clock.now();

  for (const WakeNotice& notice : wake_listener_.take_notices()) {
    rescans_wanted_ += notice.needs_rescan ? 1 : 0;
    if (notice.has_new_defaults) {
      schedulers_.resume_all(now);
    }
    for (const ReadyHint& hint : notice.hints) {
      pool_names_.insert(hint.pool);
      if (schedules(hint.shard)) {
        Scheduler& scheduler = schedulers_.for_pool(hint.pool);
        scheduler.wake_by(hint.path, hint.due, now);
        scheduler.unpark(hint.path.account, now);
      }
    }
    for (const std::string& account : notice.unblocked_accounts) {
      schedulers_.unpark(account, now);
    }
    for (const LeaseChange& change : notice.leases) {
      schedulers_.change_lease(change, now);
    }
  }
}

bool CommitLoop::has_pointers_to_read() const {
  return is_rescanning() || assignment_.version != scheduled_shards_.version();
}

// Reads the pointers of the shards that the server gains or loses, and in a rescan of all its own.
Task<Result<>> CommitLoop::read_pointers() {
  if (!has_pointers_to_read()) {
    co_return Result<>();
  }

  const std::int64_t wanted = rescans_wanted_;
  ScheduledShards scheduled_shards(assignment_, context_.load.server());
  const auto is_wanted = [&](ShardId shard) {
    return scheduled_shards.schedules(shard)
               ? is_rescanning() || scheduled_shards.gains(shard, scheduled_shards_)
               : scheduled_shards_.schedules(shard);
  };

  std::deque<kv::KeyRange> unread = pointer_ranges(
      std::max(scheduled_shards.first_unlisted(), scheduled_shards_.first_unlisted()), is_wanted);
  do {
    PointerPage page;
    LEVEE_CO_TRY(co_await kv_.read(
        [&](kv::Reader& reader) { page = read_pointer_page(reader, name_, unread); }));
    apply_pointers(page, scheduled_shards);
    unread = std::move(page.unread);
  } while (!unread.empty());

  set_scheduled_shards(std::move(scheduled_shards));
  schedulers_.unpark_all(context_.clock.now());
  rescans_done_ = wanted;
  is_failing_ = false;
  co_return Result<>();
}

// A lease would drop a lost shard's functions too, but would pay a round trip for each.
void CommitLoop::apply_pointers(PointerPage& page, const ScheduledShards& scheduled_shards) {
  const Time now = context_.clock.now();
  for (const ReadyHint& hint : page.hints) {
    if (scheduled_shards.schedules(hint.shard)) {
      schedulers_.for_pool(hint.pool).wake_by(hint.path, hint.due, now);
    } else {
      schedulers_.forget(hint.path, now);
    }
  }
  schedulers_.commit();

  queue_id_ = page.queue_id;
  pool_names_.merge(page.pools);
}

void CommitLoop::set_scheduled_shards(ScheduledShards scheduled_shards) {
  const ShardId last =
      std::max(scheduled_shards.first_unlisted(), scheduled_shards_.first_unlisted());
  bool has_gained = false;
  for (ShardId shard = 0; shard <= last && !has_gained; ++shard) {
    has_gained = scheduled_shards.gains(shard, scheduled_shards_);
  }
  scheduled_shards_ = std::move(scheduled_shards);

  // A shard that is gained may have timers that are overdue.
  if (has_gained) {
    sweeper_.restart();
  }
}

// It is a large step, so small ones pass it. It waits in no account's queue, because it works for
// whichever accounts are next when it runs.
void CommitLoop::submit_background_step() {
  large_steps_.push({.jobs = kBackgroundBudget},
                    {.step = [this](RoundState& round) { sweeper_.fire_background(round); },
                     .result = &background_step_.emplace(),
                     .resume = [this] { end_background_step(); },
                     .is_large = true});
}

void CommitLoop::end_background_step() {
  if (!background_step_->has_value()) {
    sweeper_.pause_background(context_.clock.now() + kTickInterval);
  } else if (kv_.is_congested()) {
    sweeper_.pause_background(context_.clock.now() + kCongestedBackgroundPause);
  }
  background_step_.reset();
}

// Tops up the admitted steps of each size until they come to `bytes`, and puts the small ones
// first. If those have filled a round, one large step goes ahead of them, so that it can't starve.
void CommitLoop::admit_steps(std::size_t bytes) {
  const auto first_large = [this] { return std::ranges::find_if(admitted_, &Request::is_large); };
  const bool is_large_overdue = has_run_only_small_ && first_large() != admitted_.end();

  std::size_t small_room = bytes;
  std::size_t large_room = bytes;
  for (const Request& request : admitted_) {
    std::size_t& room = request.is_large ? large_room : small_room;
    room -= std::min(room, request.bytes);
  }
  std::ranges::move(small_steps_.take(small_room), std::inserter(admitted_, first_large()));
  std::ranges::move(large_steps_.take(large_room), std::back_inserter(admitted_));

  if (is_large_overdue) {
    const auto large = first_large();
    std::rotate(admitted_.begin(), large, large + 1);
  }
}

Task<> CommitLoop::run_round() {
  // While the engine is down, one round should fail every waiting request.
  admit_steps(is_failing_ ? kEverything : kAdmittedBytes);

  RoundOutcome outcome{.steps_taken = admitted_.size()};
  const Result<> result =
      co_await transact(outcome, [&](RoundState& round) { take_steps(round, outcome); });
  if (outcome.damage) {
    co_await work_around_damage(outcome);
    co_return;
  }

  damaged_keys_.clear();
  is_failing_ = !result;
  if (!result) {
    sweeper_.back_off(context_.clock.now());
  } else {
    is_repairing_ = is_repairing_ || outcome.has_seen_repairs;
  }
  has_run_only_small_ = std::none_of(admitted_.begin(), admitted_.begin() + outcome.steps_taken,
                                     std::mem_fn(&Request::is_large));
  answer(outcome.steps_taken, result);
}

void CommitLoop::take_steps(RoundState& round, RoundOutcome& outcome) {
  outcome.has_reached_steps = false;
  if (sweeper_.next_at() <= round.now()) {
    sweeper_.sweep(round);
    outcome.has_seen_repairs = round.has_repairs();
  }

  const std::size_t swept_bytes = round.transaction().bytes_touched();
  outcome.has_reached_steps = !admitted_.empty();

  // Where a commit is only a sync, small steps get a short round to themselves.
  const bool is_short = !kv_.is_shared() && !admitted_.empty() && !admitted_.front().is_large;
  for (outcome.steps_taken = 0; outcome.steps_taken < admitted_.size();) {
    if (is_short && admitted_[outcome.steps_taken].is_large) {
      break;
    }
    admitted_[outcome.steps_taken++].step(round);
    if (round.transaction().bytes_touched() >= swept_bytes + kRoundBytes) {
      break;
    }
  }
}

// Runs the work in one transaction, and brings the state in memory up to date.
Task<Result<>> CommitLoop::transact(RoundOutcome& outcome, Step work) {
  const Result<> result = co_await kv_.transact([&](kv::Transaction& transaction) {
    const Time now = context_.clock.now();
    schedulers_.roll_back(now);
    schedulers_.advance(now);

    Directory directory(transaction, context_.options.shard_capacity);
    const RoundState::Context context{has_directory() ? &directory : nullptr,
                                      schedulers_,
                                      random_,
                                      kv_.is_shared(),
                                      queue_id_,
                                      unreadable_accounts_,
                                      scheduled_shards_,
                                      started_at_};
    RoundState round(transaction, context, now);

    try {
      work(round);
      outcome.summary = round.close();
    } catch (const kv::Damage& damage) {
      check_not_superseded(transaction);  // Newer records look damaged.
      outcome.damage = damage;
      throw;
    }
    if (kv_.is_shared()) {
      check_not_superseded(transaction);
      fence_lost_commit(transaction);
    }
    outcome.timers = round.timers().take_changes();
  });

  if (result) {
    note_commit(outcome);
  } else {
    schedulers_.roll_back(context_.clock.now());
    has_lost_commit_ = has_lost_commit_ ||
                       (result.error().code == Code::kUnknown && scheduled_shards_.is_exclusive());
  }
  if (!result && !outcome.damage) {
    spdlog::warn("a transaction of tier {} failed: {}", quote(name_), result.error().message);
  }

  // A commit that failed may have landed, so all this holds for it as well.
  sweeper_.note_round(outcome.timers, result.has_value(), context_.clock.now());
  rescans_wanted_ += outcome.summary.notice.needs_rescan ? 1 : 0;
  for (const auto& [pool, scheduler] : schedulers_.by_pool()) {
    pool_names_.insert(pool);
  }
  co_return result;
}

// A commit whose result is unknown may land after later rounds have looked for its jobs in vain. If
// it has no notice, nothing would wake them. But then it has read the assignment's version, so
// writing that again makes it land before this round or never.
void CommitLoop::fence_lost_commit(kv::Transaction& transaction) const {
  if (!has_lost_commit_) {
    return;
  }
  if (kv::Value version = transaction.get(keys::assignment_version())) {
    transaction.put(keys::assignment_version(), std::move(*version));
  }
}

void CommitLoop::note_commit(const RoundOutcome& outcome) {
  schedulers_.commit();
  has_lost_commit_ = false;
  for (const std::string& loss : outcome.summary.losses) {
    spdlog::error("in tier {}, {}", quote(name_), loss);
  }
  for (const std::string& account : outcome.summary.readable_accounts) {
    unreadable_accounts_.erase(account);
  }
  context_.load.add(outcome.summary.traffic);
  context_.job_waiters.wake(outcome.summary.finished_jobs);
  metrics_.count_commit(outcome.summary.events);
  if (kv_.is_shared()) {
    for (const Traffic& traffic : outcome.summary.traffic) {
      traffic_[traffic.shard] += traffic.jobs;
    }
  }

  if (outcome.summary.notice.id != 0) {
    wake_listener_.note_own_notice(outcome.summary.notice.id);
  }
}

Task<> CommitLoop::work_around_damage(const RoundOutcome& outcome) {
  const kv::Damage& damage = *outcome.damage;
  if (co_await isolate_damage(damage)) {
    co_return;
  }

  if (!outcome.has_reached_steps) {
    sweeper_.back_off(context_.clock.now());
    co_return;
  }

  const auto failed_step = admitted_.begin() + outcome.steps_taken - 1;
  std::rotate(admitted_.begin(), failed_step, failed_step + 1);
  answer(1, fail(Code::kUnavailable, "{}, under {}", damage.what(), printable(damage.key())));
}

// Begins a repair, or stops serving the account. Returns false if another transaction would only
// meet this damage again.
Task<bool> CommitLoop::isolate_damage(const kv::Damage& damage) {
  const std::string& key = damage.key();
  metrics_.count_damage();
  spdlog::error("tier {} has met damage: {}, under {}", quote(name_), damage.what(),
                printable(key));

  if (!damaged_keys_.insert(key).second) {
    co_return false;
  }
  if (key.starts_with(keys::accounts())) {
    unreadable_accounts_.insert(key.substr(keys::accounts().size()));
    co_return true;
  }

  RoundOutcome outcome;
  bool has_begun = false;
  const Result<> committed =
      co_await transact(outcome, [&](RoundState& round) { has_begun = begin_repair(round, key); });
  is_repairing_ = is_repairing_ || has_begun;
  co_return committed.has_value() && has_begun;
}

// After a failure, the next sweep resumes the repairs.
Task<> CommitLoop::repair_some() {
  RoundOutcome outcome;
  bool has_more = false;
  const Result<> committed = co_await transact(outcome, [&](RoundState& round) {
    has_more = continue_repair(round, context_.options.move_step_bytes);
  });

  if (outcome.damage) {
    is_repairing_ = co_await isolate_damage(*outcome.damage);
  } else {
    is_repairing_ = committed && has_more;
  }
}

void CommitLoop::wake_waiters(Time now) {
  std::erase_if(context_.waiters, [](const auto& entry) { return entry.second.waiting() == 0; });

  for (auto& [name, waiters] : context_.waiters) {
    Scheduler* const scheduler = schedulers_.find(name.pool);
    if (scheduler == nullptr || is_failing_) {
      continue;
    }

    const WorkerGroup* const group = scheduler->worker_group(name.functions, now);
    if (group == nullptr || group->has_work()) {
      for (std::size_t woken = 0; woken < kWaitersPerWake; ++woken) {
        waiters.notify_one();
      }
    }
  }
}

void CommitLoop::answer_level_queries(Time now) {
  levels_.answer([&](const WorkerGroupName& group) {
    return is_failing_ ? GroupLevel() : level_of(schedulers_, group.pool, group.functions, now);
  });
}

void CommitLoop::answer(std::size_t count, const Result<>& result) {
  for (; count > 0; --count) {
    *admitted_.front().result = result;
    admitted_.front().resume();
    admitted_.pop_front();
  }
}

}  // namespace levee::queue
