#pragma once

#include "queue/job.h"
#include "queue/round/round_state.h"

namespace levee::queue {

// A step of a round: cancels a job in any state, and returns it as it is afterwards.
Result<Job> cancel_job(RoundState& round, const JobName& name);

// Cancels a job that has not ended.
void cancel_record(RoundState& round, JobRecord& job);

// A step of a round: removes every trace of a job, whatever its state. A merge does this once
// another queue has the job.
void erase_job(RoundState& round, const JobName& name);

}  // namespace levee::queue
