#pragma once

#include "queue/round/round_state.h"

namespace levee::queue {

// A step of a round: changes a job that waits or is blocked, and returns it as it is afterwards. A
// new time or priority puts it behind the jobs that are due at the same time.
Result<Job> edit_job(RoundState& round, const JobName& name, const JobEdit& edit);

}  // namespace levee::queue
