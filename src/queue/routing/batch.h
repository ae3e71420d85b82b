#pragma once

#include <vector>

#include "queue/job.h"
#include "queue/operations/report.h"
#include "queue/routing/account_router.h"
#include "queue/routing/shard_cache.h"

// A batch may span accounts, and so tiers. Each account's items are applied in their order, and
// each item has a result of its own. The batch as a whole fails only if no part of it committed.
// These write it on this server, and note its accounts' shards in `shards`, if that isn't null.
// Call them on the tiers' loop.
namespace levee::queue {

Task<Result<std::vector<Result<Enqueued>>>> write_batch(AccountRouter& router,
                                                        const std::vector<NewJob>& jobs,
                                                        ShardCache* shards = nullptr);

Task<Result<std::vector<Result<>>>> write_batch(AccountRouter& router,
                                                const std::vector<ParsedReport>& reports,
                                                ShardCache* shards = nullptr);

}  // namespace levee::queue
