#pragma once

#include <span>
#include <vector>

#include "queue/job.h"
#include "queue/round/round_state.h"

namespace levee::queue {

// A step of a round: adds the jobs in their order, and returns one result for each.
std::vector<Result<Enqueued>> enqueue_jobs(RoundState& round, std::span<const NewJob* const> jobs);

}  // namespace levee::queue
