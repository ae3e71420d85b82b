#pragma once

#include <span>

#include "queue/round/round_state.h"

namespace levee::queue {

// Fires timers that are due, in order. That expires leases, erases the records of jobs that ended a
// day ago, and drops token buckets that are full again. A timer that no longer exists does nothing,
// so any server may fire any timer, any number of times.
void fire_timers(RoundState& round, std::span<const TimerId> ids);

// Does that for the jobs and key queues of a timer that the caller has taken. A waiting or blocked
// job that it lists has expired, and dies. The timer's tasks are left to the caller.
void fire_timer(RoundState& round, const TimerId& id, const TimerRecord& timer);

// Fetches in three round trips most of what `fire_timer` will read for these.
void prefetch_for_timers(RoundState& round, std::span<const TimerRecord> timers);

// Revokes the lease of a job that has reached its `times_out_at`, and fails the attempt.
void time_out_attempt(RoundState& round, JobRecord& job);

}  // namespace levee::queue
