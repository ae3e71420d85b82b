#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "queue/job.h"
#include "queue/round/round_state.h"

// The changes to a job that several operations share.
//
// An operation is one step of a round. Its input has been checked, and the database serves its
// accounts. An operation that returns an error has changed nothing.
namespace levee::queue {

// Makes a job wait until `due`. The caller adds it to its key queue, and stores it.
void make_waiting(RoundState& round, JobRecord& job, Time due);

// Lets a job that no index lists wait at the end of its key queue, until `due` or else from now,
// and stores it. While it has prerequisites left, it is blocked instead.
void admit(RoundState& round, JobRecord& job, std::optional<Time> due);

// Gives a job that has yet to start the time at which it expires, or none, and the timer for it.
// The caller stores it.
void set_expiry(RoundState& round, JobRecord& job, std::optional<Time> expires_at);

// Leases a job that has left its key queue and holds its slots, and stores it. Its timer is then
// for `expires_at`, or for its timeout if that is sooner. Returns false if the job had expired: it
// is then dead, its slots are free, and the scheduler has been told that the lease has ended.
bool begin_attempt(RoundState& round, JobRecord& job, std::uint64_t lease, Time expires_at);

// Adds a stored job to the indexes, counts and timers, in the state that its record has. It leaves
// the edges alone. Repairs use this.
void restore_job(RoundState& round, JobRecord& job);

// Makes a waiting, blocked or leased job dead, whatever attempts it has left, and stores it.
void kill_job(RoundState& round, JobRecord& job, std::string_view error);

// Does that to a job that has `may_expire`, and whose time has come.
void kill_expired_job(RoundState& round, JobRecord& job);

// Takes a waiting, blocked, leased or dead job out of the index that lists it, and frees its slots.
// It leaves the job's delayed count, its expiry's timer and its entry in the debounce index.
void remove_from_indexes(RoundState& round, const JobRecord& job);

// Ends a job that no index lists any more. Its dependents hear of it. Its record is kept, unless
// storage/job_ids.h can tell without one that it has completed.
void end_job(RoundState& round, JobRecord& job, Stage stage);

// Stores a record that has ended, and sets the timer that will erase it.
void store_ended(RoundState& round, JobRecord& job);

// Erases such a record before its time, with its result and its timer.
void erase_ended(RoundState& round, JobRecord& job);

// Erases a job that no index lists any more, and tells nobody.
void erase_unended(RoundState& round, JobRecord& job);

// Returns a leased job to its key queue. Without a delay it keeps its position there.
void requeue(RoundState& round, JobRecord& job, Duration delay);

// Requeues a leased job after its backoff, or makes it dead if it may not be tried again.
void fail_attempt(RoundState& round, JobRecord& job, const Fail& failure);

// Gives a job another timer, and stores it. A time that has passed becomes now, because other
// servers have already swept the timers up to now.
void move_timer(RoundState& round, JobRecord& job, Time at);

// The name and the record of a revoked lease. records.h says what that is.
JobName name_of_revoked_lease(const std::string& account, std::uint64_t lease);
JobRecord revoked_lease_of(const JobRecord& job, Stage stage, std::string_view reason);

// Frees the slots that a revoked lease holds for a cancelled job, and ends the lease's record.
void free_revoked_slots(RoundState& round, JobRecord& revoked);

}  // namespace levee::queue
