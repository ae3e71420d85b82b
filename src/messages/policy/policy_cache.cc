#include "messages/policy/policy_cache.h"

#include "base/tenant.h"

namespace levee::messages {
namespace {

constexpr Duration kPoliciesRenewedAfter = Duration(kPolicyLease) / 2;

}  // namespace

PolicyCache::PolicyCache(LiveStore& store, Loops& loops, Clock& clock)
    : store_(store),
      clock_(clock),
      by_loop_(loops.size()),
      home_(loops.owner_of(kPolicyChannel)),
      renewals_(clock),
      reader_(store) {}

const Policies* PolicyCache::peek() const {
  const LoopCopy& local = by_loop_[Loop::current().index()];
  const Duration age = local.is_renewing ? Duration(kPolicyLease) : kPoliciesRenewedAfter;
  return is_younger(local.copy, age) ? local.copy.policies.get() : nullptr;
}

// The renewal is a tenant by itself, so that no caller waits behind another tenant's backlog.
Task<Result<PoliciesPtr>> PolicyCache::get() {
  LoopCopy& local = by_loop_[Loop::current().index()];
  if (peek() != nullptr) {
    co_return local.copy.policies;
  }

  local.is_renewing = true;
  Result<Copy> renewed =
      co_await run_on(home_, share_renewal(), Tenant::of_operation("policies").id());
  local.is_renewing = false;

  if (renewed) {
    local.copy = std::move(*renewed);
  } else if (!is_younger(local.copy, kPolicyLease)) {
    co_return Failure(std::move(renewed).error());
  }
  co_return local.copy.policies;
}

// Once the clock has stepped back past the read, the copy's age is unknown.
bool PolicyCache::is_younger(const Copy& copy, Duration age) const {
  if (copy.generation != generation_) {
    return false;
  }
  if (!copy.is_shared) {
    return true;
  }

  const Time now = clock_.now();
  return copy.read_at <= now && now < copy.read_at + age;
}

Task<Result<PolicyCache::Copy>> PolicyCache::share_renewal() {
  const std::string key(kPolicyChannel);
  co_return co_await renewals_.get(key, Duration(0), [this] { return renew(); });
}

Task<Result<PolicyCache::Copy>> PolicyCache::renew() {
  if (!is_younger(newest_, kPoliciesRenewedAfter)) {
    Copy copy{.generation = generation_, .is_shared = store_.is_shared(), .read_at = clock_.now()};
    copy.policies = LEVEE_CO_TRY(co_await reader_.read());
    newest_ = std::move(copy);
  }
  co_return newest_;
}

}  // namespace levee::messages
