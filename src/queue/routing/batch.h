#pragma once

#include <vector>

#include "queue/job.h"
#include "queue/operations/report.h"
#include "queue/routing/account_router.h"

// A batch may span accounts, and so tiers. Each account's items are applied in their order, and
// each item has a result of its own. The batch as a whole fails only if no part of it committed.
// Call these on the tiers' loop.
namespace levee::queue {

Task<Result<std::vector<Result<Enqueued>>>> write_batch(AccountRouter& router,
                                                        const std::vector<NewJob>& jobs);

Task<Result<std::vector<Result<>>>> write_batch(AccountRouter& router,
                                                const std::vector<ParsedReport>& reports);

}  // namespace levee::queue
