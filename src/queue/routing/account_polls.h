#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "queue/routing/account_router.h"

namespace levee::queue {

// Serves the workers that lease from one account. It belongs to the tiers' loop.
class AccountPolls {
 public:
  explicit AccountPolls(AccountRouter& router) : router_(router) {}

  // Waits for work if it may. The request's functions must be sorted and distinct.
  Task<Result<std::vector<Job>>> poll(std::string account, LeaseRequest request,
                                      std::stop_token stop);

 private:
  struct Poll;

  // Goes round the account's functions once, or until some have given jobs.
  Task<Result<std::vector<Job>>> try_functions(Poll& poll);

  AccountRouter& router_;

  // By a hash of the account and the list of functions. It decides only which function goes next.
  absl::flat_hash_map<std::size_t, FunctionPath> last_served_;
};

}  // namespace levee::queue
