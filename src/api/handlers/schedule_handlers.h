#pragma once

#include "api/dispatcher.h"
#include "levee/v1/schedules.pb.h"
#include "queue/service.h"

namespace levee::api {

// The operations of schedules.proto.
class ScheduleHandlers {
 public:
  ScheduleHandlers(Dispatcher& dispatcher, queue::Service& service);

 private:
  Task<Result<v1::Schedule>> put(const v1::PutScheduleRequest& request, const Call& call);
  Task<Result<v1::Schedule>> get(const v1::GetScheduleRequest& request, const Call& call);
  Task<Result<v1::DeleteScheduleResponse>> remove(const v1::DeleteScheduleRequest& request,
                                                  const Call& call);
  Task<Result<v1::ListSchedulesResponse>> list(const v1::ListSchedulesRequest& request,
                                               const Call& call);

  queue::Service& service_;
};

}  // namespace levee::api
