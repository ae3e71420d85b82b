#pragma once

#include <cstdint>
#include <vector>

#include "queue/operations/inspection.h"

namespace levee::queue {

// An account that has jobs ready.
struct Backlog {
  Account account;
  std::int64_t change = 0;  // In the number of ready jobs, over the trend's span.
  bool is_stuck = false;    // It isn't draining.
};

// The outcome of one count of every account's ready jobs.
struct Backlogs {
  static constexpr std::size_t kMaxRanked = 10'000;

  // A large backlog is stuck if it hasn't shrunk over the trend's span. A small one must also have
  // had no worker, and the span must have reached this.
  static constexpr Duration kTrendSpan = std::chrono::seconds(10);
  static constexpr std::int64_t kLargeBacklog = 1000;

  // Call `add` for every account, and then `rank`.
  void add(Account account);
  void rank();

  // Sets each backlog's trend. `earlier` may be this count itself, if there is no other.
  void compare_with(const Backlogs& earlier);

  Time counted_at;
  Duration trend_span{0};
  std::int64_t ready = 0;
  std::int64_t accounts_with_backlog = 0;
  std::vector<Backlog> largest;  // Largest first.
};

// Equal backlogs are in the order of their IDs.
bool has_larger_backlog(const Account& one, const Account& other);

}  // namespace levee::queue
