#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "queue/storage/timers.h"

namespace levee::queue {

// Timers that are due or soon will be, in memory, and the order in which to fire them.
//
// The order is fair queueing among accounts, in which a timer costs as much as it lists. So an
// account with one expired lease goes ahead of the backlogs of any number of others. A timer that
// lists several accounts belongs to the one that has the fewest timers here.
//
// When it is full, it drops the latest timer of the account that has the most (longest queue drop).
// The dropped timers are still in the database, and the caller reads them again with `refill`.
class TimerQueue {
 public:
  struct DueTimer {
    TimerId id;
    ShardId shard = 0;
    std::size_t size = 0;
  };

  explicit TimerQueue(std::size_t capacity) : capacity_(capacity) {}

  std::size_t size() const { return timers_.size(); }

  // Adding a timer twice, or erasing one that isn't here, does nothing.
  void add(const TimerSummary& timer);
  void erase(TimerId id);

  // The timers that are next to fire, until their sizes come to `budget`. They stay until they are
  // erased, so a transaction that runs again gets them again.
  std::vector<DueTimer> next_due(Time now, std::size_t budget);

  // When `next_due` or `refill` next has something to do. It may be in the past, or kNever.
  Time next_at() const;

  // The first of the dropped timers, if it is time to read them again.
  std::optional<TimerId> refill_from(Time now) const;

  // Adds the page that was read from there.
  void refill(const TimerPage& page);

 private:
  struct Backlog {
    std::set<TimerId> timers;
    double last_finish = 0;  // The finish time of the timer that last came due.
  };
  using Backlogs = std::map<std::string, Backlog>;

  struct Entry {
    Backlogs::iterator backlog;
    ShardId shard = 0;
    std::size_t size = 0;
    std::optional<double> finish;  // Its virtual finish time, once it is due.
  };

  Backlogs::iterator shortest_backlog(const std::vector<std::string>& accounts);
  void unlist(const Backlog& backlog);
  void list(const Backlog& backlog);

  void advance(Time now);
  void withdraw(const TimerId& id, Entry& entry);

  const std::size_t capacity_;
  std::map<TimerId, Entry> timers_;
  Backlogs backlogs_;                                    // By account. None is empty.
  std::set<std::pair<std::size_t, TimerId>> by_length_;  // Each one's length and latest timer.

  // Every timer is in one of these.
  std::set<TimerId> upcoming_;
  std::set<std::pair<double, TimerId>> due_;  // By finish time.

  double virtual_time_ = 0;  // How much an account with a backlog has had fired so far.
  Time advanced_to_;
  std::optional<TimerId> first_dropped_;
};

}  // namespace levee::queue
