#pragma once

#include <cstddef>
#include <optional>

#include "queue/operations/inspection.h"
#include "queue/round/round_state.h"
#include "queue/schedule.h"
#include "queue/storage/tasks.h"

// The steps and queries of schedules. A run's job is enqueued by the transaction that advances
// `next_run`, so each time runs once on any number of servers.
namespace levee::queue {

// The job's account must have been filled in. An error names the field, and for `cron` the part of
// it.
Result<> check(const ScheduleName& name, const ScheduleSettings& settings);

// Steps of a round.
Result<Schedule> put_schedule(RoundState& round, const ScheduleName& name,
                              const ScheduleSettings& settings);
Result<> delete_schedule(RoundState& round, const ScheduleName& name);

// One piece of a schedule's task: enqueues up to `budget` jobs, for the times that have come.
TaskProgress run_schedule(RoundState& round, const ScheduleName& name, std::size_t budget);

// None if the value is damaged. A zone that this server lacks is no damage.
std::optional<ScheduleRecord> try_decode_schedule(const ScheduleName& name, std::string_view value);

// Stores a schedule as it is, counts it, and sets its task. Repairs and merges use this.
void restore_schedule(RoundState& round, const ScheduleName& name, const ScheduleRecord& schedule);

// Queries. `next_runs` are the times after `from`.
Result<Schedule> read_schedule(kv::Reader& reader, const ScheduleName& name, Time from);
Result<Page<Schedule>> read_schedules(kv::Reader& reader, const ScheduleQuery& query, Time now);

}  // namespace levee::queue
