#pragma once

#include <functional>
#include <map>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "base/loop.h"
#include "queue/commit/tiers.h"
#include "queue/moves/mover.h"

namespace levee::queue {

// Routes a request to the tier that serves its account. It uses a cache of the directory, and the
// tier checks in the request's own transaction that it is the right one. So a stale entry costs a
// second try, and never puts a job in the wrong database. It belongs to the tiers' loop.
class AccountRouter {
 public:
  // The tier that each account was refused by.
  using Refusals = std::map<std::string, CommitLoop*>;

  // One request's attempts to find its accounts.
  struct Lookup {
    Time began;
    int retries = 0;
  };

  AccountRouter(Tiers& tiers, Mover& mover) : tiers_(tiers), mover_(mover) {}

  Tiers& tiers() { return tiers_; }

  CommitLoop& guess(const std::string& account);
  Lookup begin_lookup() { return {tiers_.clock().now()}; }

  // Reads the refused accounts' tiers from the directory into the cache, and waits briefly for
  // accounts that are being handed over. Fails if the lookup has taken too long.
  Task<Result<>> refresh_cache(const Refusals& refusals, Lookup& lookup);

  // Call it when the guessed tier has failed, and so can't say whether the account has left it.
  void forget(const std::string& account) { cache_.erase(account); }

  // Whether new jobs may still be delayed, to let a move catch up with its account.
  bool may_throttle(const Lookup& lookup);

  // Returns after a few milliseconds at the most.
  Task<> wait_for_moves();

  // These run where the account is served. A new one is served by the default tier.
  Task<Result<>> write(const std::string& account, CommitLoop::Step step, StepOrigin origin = {});
  Task<Result<>> read(const std::string& account, kv::Kv::Query query);

 private:
  using Visit = std::function<Task<Result<>>(CommitLoop& tier, bool& is_served)>;

  // Visits one guess after another, until one serves the account.
  Task<Result<>> find(const std::string& account, Visit visit);

  Tiers& tiers_;
  Mover& mover_;

  // Only the accounts outside the default tier.
  absl::flat_hash_map<std::string, CommitLoop*> cache_;
};

// Runs a step where the account is served, and returns its result. Any loop may call this.
template <class T>
Task<Result<T>> write_for(AccountRouter& router, const std::string& account,
                          std::function<Result<T>(RoundState&)> step, StepOrigin origin = {}) {
  Result<T> result;
  const auto keep_result = [&](RoundState& round) { result = step(round); };
  LEVEE_CO_TRY(co_await run_on(router.tiers().home(),
                               router.write(account, keep_result, std::move(origin))));
  co_return result;
}

// The same for a query.
template <class T>
Task<Result<T>> read_for(AccountRouter& router, const std::string& account,
                         std::function<Result<T>(kv::Reader&)> query) {
  Result<T> result;
  LEVEE_CO_TRY(co_await run_on(router.tiers().home(), router.read(account, [&](kv::Reader& reader) {
    result = query(reader);
  })));
  co_return result;
}

}  // namespace levee::queue
