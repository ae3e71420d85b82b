#pragma once

#include <stop_token>

#include "queue/routing/account_router.h"

namespace levee::queue {

// Returns the job once it has ended or died, or as it is after `wait` or a stop. It checks its
// arguments. Call it on the tiers' loop.
Task<Result<Job>> wait_for_job(AccountRouter& router, JobName name, Duration wait,
                               std::stop_token stop);

}  // namespace levee::queue
