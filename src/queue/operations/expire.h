#pragma once

#include "queue/round/round_state.h"

namespace levee::queue {

struct Sweep {
  Time done_until;  // No timer before this is left.
  Time next_at;     // When to sweep again.
};

// Fires some of the timers that have come due since `from`. That expires leases, erases the records
// of jobs that ended a day ago, and drops token buckets that are full again.
Sweep sweep_timers(RoundState& round, Time from);

}  // namespace levee::queue
