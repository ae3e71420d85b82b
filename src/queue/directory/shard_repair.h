#pragma once

#include "queue/options.h"

namespace levee::queue {

// Makes the directory's damaged records of shards again, before a service starts. Routing or
// placing any account reads them all, so one would stop every account.
Task<Result<>> repair_shards(const Databases& databases);

}  // namespace levee::queue
