#include "api/handlers/job_handlers.h"

#include "activity/tracker.h"
#include "base/offload.h"
#include "outbox/jobs.h"
#include "wire/job_replies.h"
#include "wire/job_reports.h"
#include "wire/job_requests.h"

namespace levee::api {
namespace {

void track_report(activity::Tracker& tracker, const v1::CompleteJobsRequest::Item& item) {
  tracker.lease_ended(item.lease(), {.completed = 1});
  if (item.enqueue().empty()) {
    return;
  }

  if (const auto token = queue::LeaseToken::parse(item.lease())) {
    tracker.local().accounts.add(token->job.account, {.enqueued = item.enqueue_size()});
  }
}

void track_report(activity::Tracker& tracker, const v1::FailJobsRequest::Item& item) {
  tracker.lease_ended(item.lease(), {.failed = 1});
}

void track_report(activity::Tracker& tracker, const v1::ExtendJobsRequest::Item& item) {
  tracker.lease_extended(item.lease(), wire::extension_of(item));
}

void track_report(activity::Tracker& tracker, const v1::ReleaseJobsRequest::Item& item) {
  tracker.lease_ended(item.lease(), {});
}

Result<v1::EnqueueJobsResponse> to_enqueue_response(
    Result<std::vector<Result<queue::Enqueued>>> enqueued) {
  std::vector<Result<queue::Enqueued>> results = LEVEE_TRY(std::move(enqueued));

  v1::EnqueueJobsResponse response;
  for (Result<queue::Enqueued>& result : results) {
    v1::EnqueueJobsResponse::Item& item = *response.add_jobs();
    if (result) {
      item.set_id(std::move(result->id));
      item.set_duplicate(result->duplicate);
      if (result->debounced) {
        item.set_debounced(true);
      }
    } else {
      wire::set_error(*item.mutable_error(), result.error());
    }
  }
  return response;
}

}  // namespace

Task<Result<std::vector<Result<queue::Enqueued>>>> enqueue_and_track(
    queue::Service& service, activity::Tracker& tracker, std::vector<queue::NewJob> jobs) {
  std::vector<std::string> accounts;
  accounts.reserve(jobs.size());
  for (const queue::NewJob& job : jobs) {
    accounts.push_back(job.path.account);
  }

  auto results = LEVEE_CO_TRY(co_await service.enqueue(std::move(jobs)));
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (results[index]) {
      tracker.local().accounts.add(accounts[index], {.enqueued = 1});
    }
  }
  co_return results;
}

JobHandlers::JobHandlers(Dispatcher& dispatcher, queue::Service& service)
    : service_(service), tracker_(dispatcher.tracker()) {
  dispatcher.add(*this, &JobHandlers::enqueue);
  dispatcher.add(*this, &JobHandlers::lease);
  dispatcher.add(*this, &JobHandlers::report<v1::CompleteJobsRequest>);
  dispatcher.add(*this, &JobHandlers::report<v1::FailJobsRequest>);
  dispatcher.add(*this, &JobHandlers::report<v1::ExtendJobsRequest>);
  dispatcher.add(*this, &JobHandlers::report<v1::ReleaseJobsRequest>);
  dispatcher.add(*this, &JobHandlers::get);
  dispatcher.add(*this, &JobHandlers::update);
  dispatcher.add(*this, &JobHandlers::cancel);
  dispatcher.add(*this, &JobHandlers::cancel_many);
  dispatcher.add(*this, &JobHandlers::list);
  dispatcher.add(*this, &JobHandlers::redrive);
  dispatcher.add(*this, &JobHandlers::merge);
  dispatcher.add(*this, &JobHandlers::relay);
}

Task<Result<v1::EnqueueJobsResponse>> JobHandlers::enqueue(const v1::EnqueueJobsRequest& request,
                                                           const Call& call) {
  const auto convert = [&] { return wire::to_new_jobs(request); };
  std::vector<queue::NewJob> jobs = LEVEE_CO_TRY(co_await offload(call.request_bytes, convert));
  co_return to_enqueue_response(co_await enqueue_and_track(service_, tracker_, std::move(jobs)));
}

Task<Result<v1::EnqueueJobsResponse>> JobHandlers::relay(const v1::RelayJobsRequest& request,
                                                         const Call& /*call*/) {
  const std::string& batch = request.batch();
  std::optional<std::vector<queue::NewJob>> jobs =
      co_await offload(batch.size(), [&] { return outbox::decode_jobs(batch); });
  if (!jobs) {
    co_return invalid("batch must be jobs in the outbox's encoding");
  }
  co_return to_enqueue_response(co_await enqueue_and_track(service_, tracker_, std::move(*jobs)));
}

Task<Result<Reply>> JobHandlers::lease(const v1::LeaseJobsRequest& request, const Call& call) {
  queue::LeaseRequest wanted = LEVEE_CO_TRY(wire::to_lease_request(request));
  Task<Result<std::vector<queue::Job>>> leasing =
      request.has_account() ? service_.lease_from(request.account(), std::move(wanted), call.stop)
                            : service_.lease(std::move(wanted), call.stop);
  std::vector<queue::Job> jobs = LEVEE_CO_TRY(co_await std::move(leasing));

  std::size_t bytes = 0;
  for (const queue::Job& job : jobs) {
    bytes += job.payload.bytes.size() + job.progress.size() +
             (job.message ? job.message->size_bytes() : 0);
    tracker_.lease_granted({.token = job.lease,
                            .account = job.path.account,
                            .due = std::max(job.run_at, job.enqueued_at),
                            .expires = *job.lease_expires_at});
  }

  co_return std::make_shared<const std::string>(co_await offload(bytes, [&] {
    return call.encoding == Encoding::kJson ? wire::leases_as_json(jobs)
                                            : wire::leases_as_protobuf(std::move(jobs));
  }));
}

template <class Request>
Task<Result<v1::ReportResponse>> JobHandlers::report(const Request& request, const Call& call) {
  const auto convert = [&] { return wire::to_reports(request); };
  std::vector<queue::Report> reports = LEVEE_CO_TRY(co_await offload(call.request_bytes, convert));
  const auto results = LEVEE_CO_TRY(co_await service_.report(std::move(reports)));

  v1::ReportResponse response;
  for (const Result<>& result : results) {
    const auto& report = request.jobs(response.jobs_size());
    v1::ReportResponse::Item& item = *response.add_jobs();
    if (result) {
      track_report(tracker_, report);
      continue;
    }

    wire::set_error(*item.mutable_error(), result.error());
    if (result.error().code == Code::kFailedPrecondition) {
      tracker_.lease_ended(report.lease(), {});
    }
  }
  co_return response;
}

Task<Result<v1::Job>> JobHandlers::get(const v1::GetJobRequest& request, const Call& call) {
  const queue::JobName name{request.account(), request.id()};
  if (request.wait_ms() == 0) {
    co_return wire::to_proto(LEVEE_CO_TRY(co_await service_.job(name)));
  }

  const Duration wait = wire::from_milliseconds(request.wait_ms());
  co_return wire::to_proto(LEVEE_CO_TRY(co_await service_.wait_for(name, wait, call.stop)));
}

Task<Result<v1::Job>> JobHandlers::update(const v1::UpdateJobRequest& request, const Call& call) {
  const queue::JobName name{request.account(), request.id()};
  const auto convert = [&] { return wire::to_job_edit(request); };
  queue::JobEdit edit = LEVEE_CO_TRY(co_await offload(call.request_bytes, convert));
  co_return wire::to_proto(LEVEE_CO_TRY(co_await service_.edit(name, std::move(edit))));
}

Task<Result<v1::Job>> JobHandlers::cancel(const v1::CancelJobRequest& request,
                                          const Call& /*call*/) {
  const queue::JobName name{request.account(), request.id()};
  co_return wire::to_proto(LEVEE_CO_TRY(co_await service_.cancel(name)));
}

Task<Result<v1::CancelJobsResponse>> JobHandlers::cancel_many(const v1::CancelJobsRequest& request,
                                                              const Call& call) {
  queue::CancelRequest wanted = LEVEE_CO_TRY(wire::to_cancel_request(request));

  v1::CancelJobsResponse response;
  if (request.dry_run()) {
    const auto preview =
        LEVEE_CO_TRY(co_await service_.preview_cancel(std::move(wanted), call.stop));
    response.set_matched(preview.jobs);
    wire::set_time(*response.mutable_as_of(), preview.as_of);
  } else {
    response.set_cancelled(
        LEVEE_CO_TRY(co_await service_.cancel_many(std::move(wanted), call.stop)));
  }
  co_return response;
}

Task<Result<v1::ListJobsResponse>> JobHandlers::list(const v1::ListJobsRequest& request,
                                                     const Call& /*call*/) {
  queue::JobQuery query = LEVEE_CO_TRY(wire::to_job_query(request));
  queue::Page<queue::Job> page = LEVEE_CO_TRY(co_await service_.jobs(std::move(query)));

  v1::ListJobsResponse response;
  for (queue::Job& job : page.items) {
    wire::set_job(*response.add_jobs(), std::move(job));
  }
  if (!page.cursor.empty()) {
    response.set_cursor(page.cursor);
  }
  co_return response;
}

Task<Result<v1::RedriveJobsResponse>> JobHandlers::redrive(const v1::RedriveJobsRequest& request,
                                                           const Call& /*call*/) {
  queue::RedriveRequest wanted = LEVEE_CO_TRY(wire::to_redrive_request(request));

  v1::RedriveJobsResponse response;
  if (request.dry_run()) {
    const auto preview = LEVEE_CO_TRY(co_await service_.preview_redrive(std::move(wanted)));
    response.set_matched(preview.jobs);
    wire::set_time(*response.mutable_died_before(), preview.died_before);
  } else {
    response.set_redriven(LEVEE_CO_TRY(co_await service_.redrive(std::move(wanted))));
  }
  co_return response;
}

Task<Result<v1::MergeJobsResponse>> JobHandlers::merge(const v1::MergeJobsRequest& request,
                                                       const Call& /*call*/) {
  LEVEE_CO_TRY(co_await service_.merge(request.batch()));
  co_return v1::MergeJobsResponse();
}

}  // namespace levee::api
