#pragma once

#include <cstdint>

#include "base/time.h"
#include "kv/kv.h"
#include "queue/check/audit.h"

namespace levee::queue {

// Repairs every account of one database, as a service does for one whose damage it has met. What
// that sets aside is reported and erased.
//
// Run `rebuild_placement` first. No service may be running. It can be repeated after a failure.
Task<Result<>> rebuild_indexes(kv::Kv& kv, Time now, std::uint64_t seed, ReportProblem report);

}  // namespace levee::queue
