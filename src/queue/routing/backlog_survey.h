#pragma once

#include <deque>
#include <memory>

#include "base/signal.h"
#include "queue/operations/backlogs.h"
#include "queue/routing/account_router.h"

namespace levee::queue {

// Counts every account's ready jobs, while somebody asks. No index orders the accounts by backlog,
// since every enqueue and lease would have to update it. So a count reads all of them, a page at a
// time. All callers share one count, and the pause after it grows with the number of accounts, so
// the rate of reading is bounded however many there are of either. It belongs to the tiers' loop.
class BacklogSurvey {
 public:
  static constexpr Duration kPausePerAccount = std::chrono::microseconds(200);

  explicit BacklogSurvey(AccountRouter& router) : router_(router) {}

  // Begins a count if the pause is over. Gives the one before if that takes more than a moment.
  Task<Result<std::shared_ptr<const Backlogs>>> latest();

 private:
  Task<> count_and_publish();
  Task<Result<Backlogs>> count();
  std::shared_ptr<const Backlogs> baseline_at(Time now);

  AccountRouter& router_;

  bool is_counting_ = false;
  Signal counted_;
  Time paused_from_;
  Duration pause_{0};

  Result<std::shared_ptr<const Backlogs>> latest_;         // Null before the first count.
  std::deque<std::shared_ptr<const Backlogs>> baselines_;  // A few earlier counts, oldest first.
};

}  // namespace levee::queue
