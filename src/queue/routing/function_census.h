#pragma once

#include <cstdint>
#include <string>

#include "base/signal.h"
#include "queue/operations/function_counts.h"
#include "queue/routing/account_router.h"

namespace levee::queue {

// Counts the jobs of each function, from snapshots of the accounts' own records. So it costs a job
// nothing, and is right after a restart. Any loop may call it.
class FunctionCensus {
 public:
  explicit FunctionCensus(AccountRouter& router) : router_(router) {}

  // It checks the query. Callers share a count of all accounts, and one that took long is used
  // again for ten times as long.
  Task<Result<Page<FunctionSummary>>> page(FunctionQuery query);

 private:
  // These fill the empty counts that they are given. The last two run on the tiers' loop.
  Task<Result<FunctionCounts>> count_account(const std::string& account, FunctionCounts wanted);
  Task<Result<FunctionCounts>> count_with_defaults(FunctionCounts wanted);
  Task<Result<FunctionCounts>> count_all_accounts(FunctionCounts wanted);

  Task<> refresh();

  AccountRouter& router_;

  Semaphore counting_{1};
  std::int64_t counts_begun_ = 0;
  std::int64_t latest_number_ = 0;  // Which of those is the latest to have ended.
  Result<FunctionCounts> latest_;
  Time counted_at_;
  Duration lifetime_{0};
};

}  // namespace levee::queue
