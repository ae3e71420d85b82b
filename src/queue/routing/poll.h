#pragma once

#include <stop_token>
#include <vector>

#include "queue/commit/tiers.h"
#include "queue/job.h"
#include "queue/servers/servers.h"

namespace levee::queue {

// Leases and reports write too. Delaying them would delay a quiet account's jobs, so a congested
// database grants smaller leases instead.
inline constexpr std::int64_t kMaxJobsWhileCongested = 8;

// Leases from the tiers that have shards in the request's pool, and waits for work if it may. The
// request's functions must be sorted and distinct. Call it on the tiers' loop.
Task<Result<std::vector<Job>>> poll(Tiers& tiers, Servers& servers, LeaseRequest request,
                                    std::stop_token stop);

}  // namespace levee::queue
