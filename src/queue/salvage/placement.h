#pragma once

#include <cstdint>

#include "queue/check/audit.h"
#include "queue/options.h"

namespace levee::queue {

// Makes the databases of a queue agree again on their identities, the shards and where each account
// is, after any of them has lost records. An account stays in the database with its newest whole
// copy, which ends any move. What is lost goes to `report`.
//
// It takes every tier's database, and fails before it has changed anything if one is absent or
// another queue's. No service may be running. It can be repeated after a failure.
Task<Result<>> rebuild_placement(Databases databases, std::uint64_t seed, ReportProblem report);

}  // namespace levee::queue
