#pragma once

#include "levee/v1/schedules.pb.h"
#include "queue/schedule.h"

// Between the messages of schedules.proto and the queue's schedules.
namespace levee::wire {

Result<queue::ScheduleSettings> to_schedule_settings(const v1::PutScheduleRequest& request);
v1::Schedule to_proto(const queue::Schedule& schedule);

}  // namespace levee::wire
