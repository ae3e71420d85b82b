#include "queue/routing/poll.h"

#include "base/text.h"
#include "queue/operations/lease.h"

namespace levee::queue {
namespace {

// Together they outlast the takeover of a dead server's shards.
constexpr Duration kRetryPause = std::chrono::milliseconds(250);
constexpr int kMaxRetries = 28;

Result<> find_pool(kv::Reader& directory, const std::string& pool) {
  const auto is_in_pool = [&](const Shard& shard) { return shard.record.pool == pool; };
  if (!std::ranges::any_of(read_shards(directory), is_in_pool)) {
    return fail(Code::kNotFound, "there is no pool {}: no shard is in it", quote(pool));
  }
  return {};
}

bool is_known_pool(Tiers& tiers, const std::string& pool) {
  return pool == kDefaultName || std::ranges::any_of(tiers.all(), [&](const CommitLoop& tier) {
           return tier.has_pool(pool);
         });
}

// The order is random, so that each tier is first equally often for every worker group. A tier
// whose database is down is left out unless all are, because it would keep the workers from the
// others. A peer may know of a new pool before this server does.
std::vector<CommitLoop*> tiers_to_ask(Tiers& tiers, Servers& servers, const std::string& pool) {
  std::vector<CommitLoop*> chosen;
  for (CommitLoop& tier : tiers.all()) {
    if (tier.has_pool(pool) || tier.is_rescanning() || servers.with_peers(tier) != nullptr) {
      chosen.push_back(&tier);
    }
  }

  if (!std::ranges::all_of(chosen, &CommitLoop::is_failing)) {
    std::erase_if(chosen, std::mem_fn(&CommitLoop::is_failing));
  }
  std::ranges::shuffle(chosen, tiers.random());
  return chosen;
}

// Adds the tier's jobs to `total`. While its database is down, only a round can report why.
Task<Result<>> lease_from_tier(CommitLoop& tier, Servers& servers, const LeaseRequest& request,
                               Grant& total, std::stop_token stop) {
  if (SharedTier* const shared = servers.with_peers(tier); shared && !tier.is_failing()) {
    co_return co_await shared->leases.lease(request, total, std::move(stop));
  }

  std::optional<LeaseRequest> smaller;
  if (tier.kv().is_congested()) {
    smaller = request;
    smaller->max_jobs = std::min(request.max_jobs, std::ssize(total.jobs) + kMaxJobsWhileCongested);
  }

  const auto step = [&](RoundState& round) -> Result<Grant> {
    return stop.stop_requested() ? Grant() : lease_jobs(round, smaller ? *smaller : request, total);
  };
  Grant part = LEVEE_CO_TRY(
      co_await write_to<Grant>(tier, step, {.jobs = static_cast<std::size_t>(request.max_jobs)}));
  total.add(std::move(part));
  co_return Result<>();
}

Task<Result<Grant>> lease_from_tiers(Tiers& tiers, Servers& servers, const LeaseRequest& request,
                                     std::stop_token stop) {
  Grant total;
  Result<> failure;

  for (CommitLoop* const tier : tiers_to_ask(tiers, servers, request.pool)) {
    const Result<> leased = co_await lease_from_tier(*tier, servers, request, total, stop);

    // Another tier's refusal must not hide that this one may have leased jobs.
    if (!leased && (failure || leased.error().code == Code::kUnknown)) {
      failure = leased;
    }
    if (std::ssize(total.jobs) == request.max_jobs) {
      break;
    }
  }

  if (total.jobs.empty()) {
    LEVEE_CO_TRY(failure);
  }
  co_return total;
}

// Returns false after the timeout or on a stop, and true once the worker group may have work.
Task<bool> wait_for_work(Tiers& tiers, Servers& servers, const LeaseRequest& request,
                         Duration timeout, std::stop_token stop) {
  if (timeout <= Duration(0) || tiers.stop_token().stop_requested()) {
    co_return false;
  }

  // Work may have come since the caller last looked.
  for (CommitLoop& tier : tiers.all()) {
    tier.check_waiters();
  }

  const WorkerGroupName group{request.pool, request.functions};
  for (SharedTier& shared : servers.shared_tiers()) {
    shared.leases.watch(group);
  }

  Signal& waiters = tiers.waiters()[group];
  const bool was_woken = co_await waiters.wait_for(tiers.clock(), timeout, std::move(stop));
  co_return was_woken && !tiers.stop_token().stop_requested();
}

}  // namespace

Task<Result<std::vector<Job>>> poll(Tiers& tiers, Servers& servers, LeaseRequest request,
                                    std::stop_token stop) {
  const Time deadline = tiers.clock().now() + request.wait;
  int retries = 0;

  if (!is_known_pool(tiers, request.pool)) {
    LEVEE_CO_TRY(co_await read_from<void>(tiers.default_tier(), [&](kv::Reader& directory) {
      return find_pool(directory, request.pool);
    }));
  }

  while (!stop.stop_requested()) {
    Grant grant = LEVEE_CO_TRY(co_await lease_from_tiers(tiers, servers, request, stop));
    if (!grant.jobs.empty()) {
      co_return std::move(grant.jobs);
    }
    if (grant.was_cut_short) {
      continue;
    }

    // "No job is ready" could be wrong, until that server answers or has lost its shards.
    if (grant.has_missed_server && request.wait <= Duration(0)) {
      if (++retries > kMaxRetries || tiers.stop_token().stop_requested()) {
        co_return fail(Code::kUnavailable, "a server that schedules some shards doesn't answer");
      }
      co_await tiers.clock().sleep(kRetryPause, stop);
      continue;
    }

    const Duration left = std::min(deadline - tiers.clock().now(), request.wait);
    if (!co_await wait_for_work(tiers, servers, request, left, stop)) {
      break;
    }
  }
  co_return std::vector<Job>();
}

}  // namespace levee::queue
