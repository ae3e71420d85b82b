#pragma once

#include <optional>

#include "queue/job.h"
#include "queue/round/round_state.h"

// Which ID a new job gets, and whether it has been enqueued before.
namespace levee::queue {

// What a message's job is called if the client gave it an ID that is another function's or key's.
// None for a job that can't need that.
std::optional<JobName> substitute_name(const NewJob& job);

// The job's own ID, its substitute, or one that is made for it.
JobName name_for(RoundState& round, const NewJob& job);

// Whether the record that has the new job's ID keeps it from being added.
bool holds_id(const JobRecord& existing, const NewJob& job);

// The reply for a job whose ID is held: a duplicate, unless the ID is another function's or key's.
Result<Enqueued> check_duplicate(const JobRecord& existing, const NewJob& job);

}  // namespace levee::queue
