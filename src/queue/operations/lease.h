#pragma once

#include <vector>

#include "queue/job.h"
#include "queue/round/round_state.h"

namespace levee::queue {

struct Grant {
  std::vector<Job> jobs;
  std::size_t bytes = 0;  // Roughly what they add to a reply.

  // The search stopped early to let other requests run. Another search may find more at once.
  bool was_cut_short = false;
};

// A step of a round: leases jobs in the order that the scheduler picks. The request's functions
// must be sorted and distinct. `earlier` is what other databases have given the same request.
Result<Grant> lease_jobs(RoundState& round, const LeaseRequest& request, const Grant& earlier);

}  // namespace levee::queue
