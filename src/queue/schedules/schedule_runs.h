#pragma once

#include <cstddef>
#include <span>

#include "queue/round/round_state.h"
#include "queue/schedule.h"
#include "queue/storage/tasks.h"

// A run's job is enqueued by the transaction that advances the schedule's `next_run`, so each time
// runs once on any number of servers.
namespace levee::queue {

// One piece of a schedule's task: enqueues up to `budget` jobs, for the times that have come. A job
// with a large payload counts as several.
TaskProgress run_schedule(RoundState& round, const ScheduleName& name, std::size_t budget);

// Fetches in three round trips most of what running these will read.
void prefetch_for_runs(RoundState& round, std::span<const ScheduleName> names);

}  // namespace levee::queue
