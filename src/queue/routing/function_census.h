#pragma once

#include <vector>

#include "queue/operations/inspection.h"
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
  AccountRouter& router_;
};

}  // namespace levee::queue
