#include "activity/tracker.h"

namespace levee::activity {

using Seconds = std::chrono::duration<double>;
using Milliseconds = std::chrono::duration<double, std::milli>;

Tracker::Tracker(Loops& loops, Clock& clock, Metrics& metrics)
    : loops_(loops),
      clock_(clock),
      wait_seconds_(metrics.latency("levee_job_wait_seconds",
                                    "Time from when a job was due until it was leased.")),
      run_seconds_(metrics.latency("levee_job_run_seconds", "Time that a worker held a job.")),
      leases_held_(metrics.gauge("levee_leases_held", "Live leases that this node granted.")),
      collected_at_(clock.now()) {
  while (periods_.size() < loops.size()) {
    periods_.push_back(std::make_unique<Period>());
  }
}

void Tracker::lease_granted(const GrantedLease& lease) {
  const Time now = clock_.now();
  const Duration wait = std::max(now - lease.due, Duration(0));

  leases_.open(lease.token, lease.account, now, lease.expires);
  local().accounts.add(
      lease.account,
      {.leased = 1, .total_wait_ms = Milliseconds(wait).count(), .longest_wait = wait});
  local().job_waits.add(wait);
  wait_seconds_.Observe(Seconds(wait).count());
}

void Tracker::lease_extended(std::string_view token, Duration from_now) {
  leases_.extend(token, clock_.now() + from_now);
}

void Tracker::lease_ended(std::string_view token, AccountTally outcome) {
  if (const std::optional<ActiveLeases::Ended> ended = leases_.close(token, clock_.now())) {
    outcome.worker_time = ended->uncharged;
    local().accounts.add(ended->account, outcome);
    run_seconds_.Observe(Seconds(ended->held).count());
  }
}

Task<Period> Tracker::collect() {
  Period all;
  for (std::size_t index = 0; index < loops_.size(); ++index) {
    all += co_await run_on(loops_.at(index), take_local());
  }

  all.end = clock_.now();
  all.length = all.end - std::exchange(collected_at_, all.end);
  leases_held_.Set(leases_.charge(all.end, all.accounts));
  co_return all;
}

Task<Period> Tracker::take_local() {
  co_return std::exchange(local(), {});
}

}  // namespace levee::activity
