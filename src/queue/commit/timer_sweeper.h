#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "queue/commit/timer_queue.h"
#include "queue/round/round_state.h"

namespace levee::queue {

// Finds a tier's timers and fires them, a few in each round: fairly by account, and expiries ahead
// of clean-up. Background timers can be much more work, so they fire in steps of their own.
//
// Reading a timer costs far less than firing it. So a scan runs some seconds ahead of the clock,
// passes each record once, and puts what it finds into a TimerQueue for each kind. A backlog then
// hides no other account's timer. Timers that are set behind the scan come from `note_round` if
// this server set them, and otherwise from a second scan of the last few seconds.
//
// The queues are only hints. A timer leaves them once its erasure has committed, and firing one
// that is gone does nothing. So a round may fail, or run again.
//
// It belongs to a commit loop, which calls it from a round's body or between rounds.
class TimerSweeper {
 public:
  // Whether this server schedules the shard. It leaves the timers of other shards alone. Some
  // timers have shard 0, so one server must take that too. It is called wherever the sweeper is.
  using Schedules = std::function<bool(ShardId)>;

  // For each kind. It is enough for two million leases in full records, and takes about 12 MB.
  static constexpr std::size_t kDefaultCapacity = 32'768;

  explicit TimerSweeper(Schedules schedules, std::size_t capacity = kDefaultCapacity)
      : schedules_(std::move(schedules)),
        expiries_(capacity),
        clean_ups_(capacity),
        background_(capacity) {}

  // When a round should next call `sweep`. That is within a second of the last time.
  Time next_at() const;

  // Does a few milliseconds of work. It must come first in its round.
  void sweep(RoundState& round);

  // When a background step should next call `fire_background`. It may be kNever.
  Time next_background_at() const;

  void fire_background(RoundState& round);

  // Puts the next background step off, by a second at the most.
  void pause_background(Time until) { background_paused_until_ = until; }

  // Call it after every transaction, even one that has failed, because that may have landed.
  void note_round(const TimerChanges& changes, bool has_committed, Time now);

  // Puts the next sweep off for a second, after one that couldn't be committed.
  void back_off(Time now);

  // Makes the scan begin again. Call it when this server has gained a shard, from any thread.
  void restart() { wants_restart_ = true; }

 private:
  struct Range {
    TimerId from;
    TimerId until;
  };

  struct DueTimers {
    std::vector<TimerId> ids;
    std::size_t size = 0;  // It may be a little more than the budget.
  };

  void begin_recent_scan(Time now);
  void scan_ahead(RoundState& round);
  void scan_recent(RoundState& round);
  void refill(RoundState& round, TimerQueue& queue);
  DueTimers next_due(TimerQueue& queue, Time now, std::size_t budget);
  std::size_t fire(RoundState& round, TimerQueue& queue, std::size_t budget);

  void add(const TimerSummary& timer);
  TimerQueue& queue_for(TimerKind kind);

  const Schedules schedules_;
  TimerQueue expiries_;
  TimerQueue clean_ups_;
  TimerQueue background_;

  TimerId scanned_until_ = first_timer_at(Time::min());
  Time next_scan_;

  std::optional<Range> recent_;  // What the scan of recent timers has yet to read.
  std::int64_t recent_scans_ = 0;
  Time recent_scan_began_;

  Time paused_until_;
  Time background_paused_until_;
  std::atomic<bool> wants_restart_ = false;
};

}  // namespace levee::queue
