#include "queue/routing/account_polls.h"

#include <absl/hash/hash.h>

#include "queue/operations/account_lease.h"
#include "queue/operations/shared_turns.h"
#include "queue/routing/poll.h"

namespace levee::queue {
namespace {

// Nothing wakes such a poll. It reads again after a pause, which doubles.
constexpr Duration kFirstScanPause = std::chrono::milliseconds(25);
constexpr Duration kLongestScanPause = std::chrono::milliseconds(500);

// A worker that has claimed a shared limit must come for its turn before the claim is dropped.
constexpr Duration kLongestClaimPause = kClaimPatience / 5;

// What a leased job counts as in its account's queue in the inbox.
constexpr std::size_t kInboxBytesPerLease = 1 << 10;

constexpr std::size_t kMaxRememberedTurns = 65'536;

}  // namespace

struct AccountPolls::Poll {
  std::string account;
  LeaseRequest request;
  std::stop_token stop;
  Deferrals deferrals;

  // What the latest try has met.
  bool was_cut_short = false;
  bool has_met_shared_limit = false;
};

Task<Result<std::vector<Job>>> AccountPolls::poll(std::string account, LeaseRequest request,
                                                  std::stop_token stop) {
  Tiers& tiers = router_.tiers();
  const Time deadline = tiers.clock().now() + request.wait;
  Poll poll{std::move(account), std::move(request), stop};

  for (Duration pause = kFirstScanPause; !stop.stop_requested();) {
    std::vector<Job> jobs = LEVEE_CO_TRY(co_await try_functions(poll));
    if (!jobs.empty()) {
      co_return jobs;
    }
    if (poll.was_cut_short) {
      continue;
    }

    // Only a poll that outlasts an abandoned claim can drop it, so it may stay a little longer.
    const Duration overtime = poll.deferrals.empty() ? Duration(0) : 2 * kClaimPatience;
    const Duration left = std::min(deadline - tiers.clock().now(), poll.request.wait) + overtime;
    if (left <= Duration(0) || tiers.stop_token().stop_requested()) {
      break;
    }

    pause = std::min(pause, poll.has_met_shared_limit ? kLongestClaimPause : kLongestScanPause);
    co_await tiers.clock().sleep(std::min(pause, left), stop);
    pause *= 2;
  }
  co_return std::vector<Job>();
}

Task<Result<std::vector<Job>>> AccountPolls::try_functions(Poll& poll) {
  const std::string& account = poll.account;
  LeaseRequest request = poll.request;
  if (router_.guess(account).kv().is_congested()) {
    request.max_jobs = std::min(request.max_jobs, kMaxJobsWhileCongested);
  }
  const auto max_jobs = static_cast<std::size_t>(request.max_jobs);
  const StepOrigin origin{account, max_jobs * kInboxBytesPerLease, max_jobs};

  const std::size_t group = absl::HashOf(account, request.functions);
  const auto last = last_served_.find(group);
  FunctionScan scan =
      FunctionScan::after(account, last == last_served_.end() ? FunctionPath() : last->second);

  const auto read_more = [&](kv::Reader& reader) {
    return continue_scan(reader, account, request, scan, router_.tiers().clock().now());
  };
  const auto step = [&](RoundState& round) {
    return poll.stop.stop_requested()
               ? AccountGrant()
               : lease_account_jobs(round, account, scan.ready, request, poll.deferrals);
  };

  poll.was_cut_short = false;
  bool has_run_step = false;
  while (!scan.unread.empty() && !poll.stop.stop_requested()) {
    scan = LEVEE_CO_TRY(co_await read_for<FunctionScan>(router_, account, read_more));
    if (scan.ready.empty()) {
      continue;
    }

    AccountGrant leased =
        LEVEE_CO_TRY(co_await write_for<AccountGrant>(router_, account, step, origin));
    if (!leased.grant.jobs.empty()) {
      if (last_served_.size() >= kMaxRememberedTurns) {
        last_served_.clear();
      }
      last_served_[group] = leased.grant.jobs.back().path;
      co_return std::move(leased.grant.jobs);
    }
    has_run_step = true;
    poll.deferrals = std::move(leased.deferrals);
    poll.was_cut_short = poll.was_cut_short || leased.grant.was_cut_short;
  }

  if (!has_run_step) {
    poll.deferrals.clear();  // No limit has room, so none is being kept.
  }
  poll.has_met_shared_limit = scan.has_met_shared_limit;
  co_return std::vector<Job>();
}

}  // namespace levee::queue
