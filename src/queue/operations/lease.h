#pragma once

#include <optional>
#include <vector>

#include "queue/job.h"
#include "queue/round/round_state.h"

namespace levee::queue {

struct Grant {
  std::vector<Job> jobs;
  std::size_t bytes = 0;  // Roughly what they add to a reply.

  // The search stopped early to let other requests run. Another search may find more at once.
  bool was_cut_short = false;

  // A server that schedules some of the shards didn't answer, so it may have jobs too.
  bool has_missed_server = false;

  void add(Grant part);

  auto fields(this auto& self) { return std::tie(self.jobs, self.bytes, self.was_cut_short); }
};

// The worker group's levels on the tier's other scheduling servers. Empty if there are none.
struct PeerLevels {
  std::optional<double> least_ranked_level;
  std::optional<double> highest_level;

  // It is another server's turn, so only this server's newcomers may go first.
  bool newcomers_only = false;

  auto fields(this auto& self) {
    return std::tie(self.least_ranked_level, self.highest_level, self.newcomers_only);
  }
};

// A step of a round: leases jobs in the order that the scheduler picks. The request's functions
// must be sorted and distinct. `earlier` is what other databases have given the same request.
Result<Grant> lease_jobs(RoundState& round, const LeaseRequest& request, const Grant& earlier,
                         const PeerLevels& peer_levels = {});

// A group that the scheduler has no room for seems to have work, so that a lease reports the error.
GroupLevel level_of(PoolSchedulers& schedulers, const std::string& pool,
                    const Scheduler::FunctionList& functions, Time now);

}  // namespace levee::queue
