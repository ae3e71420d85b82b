#pragma once

#include <span>

#include "queue/round/round_state.h"

namespace levee::queue {

// Fires timers that are due, in order. That expires leases, erases the records of jobs that ended a
// day ago, and drops token buckets that are full again. A timer that no longer exists does nothing,
// so any server may fire any timer, any number of times.
void fire_timers(RoundState& round, std::span<const TimerId> ids);

}  // namespace levee::queue
