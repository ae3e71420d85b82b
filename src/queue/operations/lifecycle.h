#pragma once

#include <span>
#include <string>
#include <vector>

#include "queue/job.h"
#include "queue/round/round_state.h"

// What can happen to a job, apart from being leased. Each function is one step of a transaction,
// on input that has been checked, for accounts that the database serves. A step that returns an
// error has changed nothing.
namespace levee::queue {

std::vector<Result<Enqueued>> enqueue_jobs(Books& books, std::span<const NewJob* const> jobs);

// A Report whose token has been read.
struct Verdict {
  LeaseToken token;
  decltype(Report::verdict) verdict;
};

std::vector<Result<>> apply_verdicts(Books& books, std::span<const Verdict* const> verdicts);

// Gives the job as it is afterwards.
Result<Job> cancel_job(Books& books, const JobName& name);

// Removes every trace of a job, whatever its state, because another queue has it now.
void forget_job(Books& books, const JobName& name);

// Puts a dead job at the end of its line, with fresh attempts.
void redrive_job(Books& books, JobRecord job);

// Gives a job another timer, and stores it. A time that has passed becomes now, because other
// servers have swept past it.
void move_timer(Books& books, JobRecord& job, Time at);

// Enters a stored job in the indexes and counts, which a repair has emptied.
void list_again(Books& books, JobRecord& job);

struct Sweep {
  Time done_until;  // No timer before this is left.
  Time next_at;     // When to sweep again.
};

// Fires some of the timers that have come due since `from`: expires leases, forgets IDs, and drops
// meters that have run down.
Sweep sweep_timers(Books& books, Time from);

}  // namespace levee::queue
