#include "queue/commit/timer_sweeper.h"

#include "queue/commit/background_step.h"
#include "queue/operations/expire.h"

namespace levee::queue {
namespace {

constexpr Duration kTimerScanInterval = std::chrono::seconds(1);

// Long enough to read millions of timers before they come due together. Most leases have ended by
// the time that the scan reaches their expiry, so those never take memory.
constexpr Duration kTimerLookahead = std::chrono::seconds(5);

// How far in the past another server's timer can appear, given a slow commit and a slow clock.
constexpr Duration kSharedTimerLag = std::chrono::seconds(10);

// For how many jobs and key queues one sweep fires timers. Clean-up gets what the expiries leave,
// but always a little, so that it can't starve.
constexpr std::size_t kSweepBudget = 256;
constexpr std::size_t kLeastCleanUpBudget = 32;

// Sorts after every timer of that time.
TimerId first_timer_after(Time time) {
  return first_timer_at(time + Duration(1));
}

}  // namespace

Time TimerSweeper::next_at() const {
  if (wants_restart_ || recent_) {
    return paused_until_;
  }
  return std::max(paused_until_, std::min({next_scan_, expiries_.next_at(), clean_ups_.next_at()}));
}

void TimerSweeper::sweep(RoundState& round) {
  if (wants_restart_.exchange(false)) {
    scanned_until_ = first_timer_at(Time::min());
    next_scan_ = round.now();
  }

  if (next_scan_ <= round.now()) {
    if (round.is_shared()) {
      begin_recent_scan(round.now());
    }
    scan_ahead(round);
  }
  if (recent_) {
    scan_recent(round);
  }
  refill(round, expiries_);
  refill(round, clean_ups_);

  const std::size_t used = fire(round, expiries_, kSweepBudget);
  fire(round, clean_ups_, kSweepBudget - std::min(used, kSweepBudget - kLeastCleanUpBudget));
}

Time TimerSweeper::next_background_at() const {
  return std::max(background_paused_until_, background_.next_at());
}

void TimerSweeper::fire_background(RoundState& round) {
  refill(round, background_);
  fire_background_timers(round, next_due(background_, round.now(), kBackgroundBudget).ids);
}

void TimerSweeper::note_round(const TimerChanges& changes, bool has_committed, Time now) {
  // A scan that is still working through a backlog would find even the near ones late.
  const TimerId horizon = std::max(scanned_until_, first_timer_after(now + kTimerLookahead));
  for (const TimerSummary& timer : changes.set) {
    if (timer.id < horizon) {
      add(timer);
    }
  }

  if (has_committed) {
    for (const TimerId& id : changes.erased) {
      expiries_.erase(id);
      clean_ups_.erase(id);
      background_.erase(id);
    }
  }

  // The clock may have stepped back.
  next_scan_ = std::min(next_scan_, now + kTimerScanInterval);
  paused_until_ = std::min(paused_until_, now + kTimerScanInterval);
  background_paused_until_ = std::min(background_paused_until_, now + kTimerScanInterval);
}

void TimerSweeper::back_off(Time now) {
  paused_until_ = now + kTimerScanInterval;
}

// It covers the times for which another server may have set a timer since the last one began, as
// far as those are due before the next one. What lies beyond the scan ahead is left to that.
void TimerSweeper::begin_recent_scan(Time now) {
  if (recent_ || std::chrono::abs(now - recent_scan_began_) < kTimerScanInterval) {
    return;
  }

  // A server whose clock is far behind sets timers that only a scan from the beginning finds.
  constexpr int kScansPerFullScan = 60;
  const bool is_full = ++recent_scans_ % kScansPerFullScan == 0;
  const Time from = is_full ? Time() : std::min(recent_scan_began_, now) - kSharedTimerLag;

  recent_ = Range{.from = first_timer_at(from),
                  .until = std::min(scanned_until_, first_timer_after(now + kTimerScanInterval))};
  recent_scan_began_ = now;
}

void TimerSweeper::scan_ahead(RoundState& round) {
  const TimerId horizon =
      std::max(scanned_until_, first_timer_after(round.now() + kTimerLookahead));
  const TimerPage page = read_timer_page(round.transaction(), scanned_until_, horizon);
  for (const TimerSummary& timer : page.timers) {
    add(timer);
  }

  scanned_until_ = page.next.value_or(horizon);
  next_scan_ = page.next ? round.now() : round.now() + kTimerScanInterval;
}

void TimerSweeper::scan_recent(RoundState& round) {
  const TimerPage page = read_timer_page(round.transaction(), recent_->from, recent_->until);
  for (const TimerSummary& timer : page.timers) {
    add(timer);
  }

  if (page.next) {
    recent_->from = *page.next;
  } else {
    recent_.reset();
  }
}

void TimerSweeper::refill(RoundState& round, TimerQueue& queue) {
  if (const std::optional<TimerId> from = queue.refill_from(round.now())) {
    TimerPage page = read_timer_page(round.transaction(), *from, scanned_until_);
    std::erase_if(page.timers, [&](const TimerSummary& timer) {
      return &queue_for(timer.kind) != &queue || !schedules_(timer.shard);
    });
    queue.refill(page);
  }
}

// It drops the timers of shards that this server has lost.
TimerSweeper::DueTimers TimerSweeper::next_due(TimerQueue& queue, Time now, std::size_t budget) {
  DueTimers due;
  for (const TimerQueue::DueTimer& timer : queue.next_due(now, budget)) {
    if (schedules_(timer.shard)) {
      due.ids.push_back(timer.id);
      due.size += timer.size;
    } else {
      queue.erase(timer.id);
    }
  }
  return due;
}

// Returns how much of the budget it has used.
std::size_t TimerSweeper::fire(RoundState& round, TimerQueue& queue, std::size_t budget) {
  const DueTimers due = next_due(queue, round.now(), budget);
  if (!due.ids.empty()) {
    fire_timers(round, due.ids);
  }
  return due.size;
}

void TimerSweeper::add(const TimerSummary& timer) {
  if (schedules_(timer.shard)) {
    queue_for(timer.kind).add(timer);
  }
}

TimerQueue& TimerSweeper::queue_for(TimerKind kind) {
  if (kind == TimerKind::kBackground) {
    return background_;
  }
  return kind == TimerKind::kCleanUp ? clean_ups_ : expiries_;
}

}  // namespace levee::queue
