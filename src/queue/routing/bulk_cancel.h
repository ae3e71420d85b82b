#pragma once

#include <cstdint>
#include <stop_token>

#include "queue/operations/inspection.h"
#include "queue/routing/account_router.h"

namespace levee::queue {

// Cancels the jobs in a series of large steps, which count against their account, and returns how
// many. A failure or a stop leaves some cancelled, and says how many. It checks the request. Call
// it on the tiers' loop.
Task<Result<std::int64_t>> cancel_in_steps(AccountRouter& router, CancelRequest request,
                                           std::stop_token stop);

// Counts the jobs in a series of reads. It checks the request. Any loop may call it.
Task<Result<CancelPreview>> preview_cancel(AccountRouter& router, CancelRequest request,
                                           std::stop_token stop);

}  // namespace levee::queue
