#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "queue/round/round_state.h"
#include "queue/storage/tasks.h"

// Jobs that wait for other jobs. A prerequisite has an edge for each of its dependents, and a
// dependent counts its edges. A job without `after` or dependents costs nothing here.
namespace levee::queue {

// What the IDs of a job's `after` stand for.
struct Prerequisites {
  std::vector<std::string> unfinished;  // Each once. A debounced ID is replaced by its job's.
  std::vector<std::string> completed;
  std::string cancelled;  // One that was cancelled, if any was.
};

// The `last_error` of a job that is cancelled with that prerequisite.
std::string cancelled_prerequisite_error(std::string_view id);

// The task that tells the dependents of a prerequisite, and that one's serial number from the task.
TaskName dependents_task(const std::string& account, TaskKind kind, std::uint64_t serial);
std::uint64_t serial_of(const TaskName& task);

// Changes nothing. It fails with kNotFound for an unknown ID, and with kInvalidArgument if the
// records are too large to be written again in one transaction.
Result<Prerequisites> find_prerequisites(RoundState& round, const std::string& account,
                                         std::span<const std::string> ids);

// Makes a new job depend on the unfinished ones, in the step that found them. It changes `job`,
// which the caller then admits.
void add_prerequisites(RoundState& round, JobRecord& job, const Prerequisites& found);

// Call it as a job with `has_dependents` ends, with its last stage set. It releases a few
// dependents at once, and leaves the rest, and every cancellation, to a task.
void notify_dependents(RoundState& round, const JobRecord& ended);

// One piece of such a task, for about `budget` dependents.
TaskProgress continue_dependents(RoundState& round, const TaskName& task, const std::string& cursor,
                                 std::size_t budget);

// For a repair, once every job is in the indexes again: restores the edges of a job that has
// `blocked_by`, and counts them. It releases or cancels the job if that is due, and kills it if a
// prerequisite was lost.
void restore_prerequisites(RoundState& round, JobRecord& job);

// For a repair: erases an edge if it is stale. If its prerequisite has ended, restore_prerequisites
// has dealt with it.
void erase_edge_if_stale(RoundState& round, const Edge& edge);

}  // namespace levee::queue
