#pragma once

#include "queue/operations/inspection.h"
#include "queue/round/round_state.h"
#include "queue/schedule.h"
#include "queue/schedules/schedule_records.h"

// The steps and queries by which schedules are kept. schedule_runs.h enqueues their jobs.
namespace levee::queue {

// Steps of a round.
Result<Schedule> put_schedule(RoundState& round, const ScheduleName& name,
                              const ScheduleSettings& settings);
Result<> delete_schedule(RoundState& round, const ScheduleName& name);

// Stores a schedule as it is, counts it, and sets its task. Repairs and merges use this.
void restore_schedule(RoundState& round, const ScheduleName& name, const ScheduleRecord& schedule);

// Queries. `next_runs` are the times after `from`. There are none if this server lacks the zone.
Result<Schedule> read_schedule(kv::Reader& reader, const ScheduleName& name, Time from);
Result<Page<Schedule>> read_schedules(kv::Reader& reader, const ScheduleQuery& query, Time now);

}  // namespace levee::queue
