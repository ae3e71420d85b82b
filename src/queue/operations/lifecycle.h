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

std::vector<Result<Enqueued>> enqueue_jobs(RoundState& round, std::span<const NewJob* const> jobs);

// A Report whose token has been read.
struct ParsedReport {
  LeaseToken token;
  ReportAction action;
};

std::vector<Result<>> apply_reports(RoundState& round, std::span<const ParsedReport* const> reports);

// Gives the job as it is afterwards.
Result<Job> cancel_job(RoundState& round, const JobName& name);

// Removes every trace of a job, whatever its state, because another queue has it now.
void erase_job(RoundState& round, const JobName& name);

// Puts a dead job at the end of its line, with fresh attempts.
void redrive_job(RoundState& round, JobRecord job);

// Gives a job another timer, and stores it. A time that has passed becomes now, because other
// servers have swept past it.
void move_timer(RoundState& round, JobRecord& job, Time at);

// Enters a stored job in the indexes and counts, which a repair has emptied.
void add_to_indexes(RoundState& round, JobRecord& job);

struct Sweep {
  Time done_until;  // No timer before this is left.
  Time next_at;     // When to sweep again.
};

// Fires some of the timers that have come due since `from`: expires leases, forgets IDs, and drops
// meters that have run down.
Sweep sweep_timers(RoundState& round, Time from);

}  // namespace levee::queue
