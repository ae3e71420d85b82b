#include "api/handlers/schedule_handlers.h"

#include "wire/job_requests.h"
#include "wire/schedule_types.h"

namespace levee::api {
namespace {

template <class Request>
queue::ScheduleName schedule_named_in(const Request& request) {
  return {request.account(), request.id()};
}

template <class Request>
Result<std::optional<Time>> start_of_next_runs(const Request& request) {
  if (!request.has_from()) {
    return std::nullopt;
  }
  return LEVEE_TRY(wire::to_time("from", request.from()));
}

}  // namespace

ScheduleHandlers::ScheduleHandlers(Dispatcher& dispatcher, queue::Service& service)
    : service_(service) {
  dispatcher.add(*this, &ScheduleHandlers::put);
  dispatcher.add(*this, &ScheduleHandlers::get);
  dispatcher.add(*this, &ScheduleHandlers::remove);
  dispatcher.add(*this, &ScheduleHandlers::list);
}

Task<Result<v1::Schedule>> ScheduleHandlers::put(const v1::PutScheduleRequest& request,
                                                 const Call& call) {
  const auto convert = [&] { return wire::to_schedule_settings(request); };
  queue::ScheduleSettings settings = LEVEE_CO_TRY(co_await offload(call.request_bytes, convert));
  const queue::Schedule schedule =
      LEVEE_CO_TRY(co_await service_.put_schedule(schedule_named_in(request), std::move(settings)));
  co_return wire::to_proto(schedule);
}

Task<Result<v1::Schedule>> ScheduleHandlers::get(const v1::GetScheduleRequest& request,
                                                 const Call& /*call*/) {
  const std::optional<Time> from = LEVEE_CO_TRY(start_of_next_runs(request));
  const queue::Schedule schedule =
      LEVEE_CO_TRY(co_await service_.schedule(schedule_named_in(request), from));
  co_return wire::to_proto(schedule);
}

Task<Result<v1::DeleteScheduleResponse>> ScheduleHandlers::remove(
    const v1::DeleteScheduleRequest& request, const Call& /*call*/) {
  LEVEE_CO_TRY(co_await service_.delete_schedule(schedule_named_in(request)));
  co_return v1::DeleteScheduleResponse();
}

Task<Result<v1::ListSchedulesResponse>> ScheduleHandlers::list(
    const v1::ListSchedulesRequest& request, const Call& /*call*/) {
  queue::ScheduleQuery query{.account = request.account(), .page = wire::to_page_request(request)};
  query.from = LEVEE_CO_TRY(start_of_next_runs(request));
  const auto page = LEVEE_CO_TRY(co_await service_.schedules(std::move(query)));

  v1::ListSchedulesResponse response;
  for (const queue::Schedule& schedule : page.items) {
    *response.add_schedules() = wire::to_proto(schedule);
  }
  if (!page.cursor.empty()) {
    response.set_cursor(page.cursor);
  }
  co_return response;
}

}  // namespace levee::api
