#pragma once

#include "queue/options.h"

namespace levee::queue {

// Rebuilds the directory's damaged shard records, before a service starts. Routing or placing any
// account reads all of them, so one damaged record would stop every account.
Task<Result<>> repair_shards(const Databases& databases);

}  // namespace levee::queue
