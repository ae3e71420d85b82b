#pragma once

#include <span>
#include <vector>

#include "queue/job.h"
#include "queue/round/round_state.h"

namespace levee::queue {

// A step of a round: adds the jobs in their order, and returns one result for each.
std::vector<Result<Enqueued>> enqueue_jobs(RoundState& round, std::span<const NewJob* const> jobs);

// Adds jobs of one account, in their order, or returns the first refusal and changes nothing.
Result<> enqueue_all_or_none(RoundState& round, std::span<const NewJob> jobs);

// Adds the job of one of a schedule's times, due at that time. Only a full backlog refuses it.
Result<Enqueued> enqueue_scheduled(RoundState& round, const NewJob& job,
                                   const JobSchedule& schedule);

}  // namespace levee::queue
