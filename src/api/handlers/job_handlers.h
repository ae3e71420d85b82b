#pragma once

#include "api/dispatcher.h"
#include "levee/v1/jobs.pb.h"
#include "queue/service.h"

namespace levee::api {

// As queue::Service::enqueue, and counts the jobs in their accounts' activity.
Task<Result<std::vector<Result<queue::Enqueued>>>> enqueue_and_track(
    queue::Service& service, activity::Tracker& tracker, std::vector<queue::NewJob> jobs);

// The operations of jobs.proto.
class JobHandlers {
 public:
  JobHandlers(Dispatcher& dispatcher, queue::Service& service);

 private:
  Task<Result<v1::EnqueueJobsResponse>> enqueue(const v1::EnqueueJobsRequest& request,
                                                const Call& call);
  Task<Result<v1::EnqueueJobsResponse>> relay(const v1::RelayJobsRequest& request,
                                              const Call& call);
  Task<Result<Reply>> lease(const v1::LeaseJobsRequest& request, const Call& call);

  // Complete, fail, extend and release.
  template <class Request>
  Task<Result<v1::ReportResponse>> report(const Request& request, const Call& call);

  Task<Result<v1::Job>> get(const v1::GetJobRequest& request, const Call& call);
  Task<Result<v1::Job>> update(const v1::UpdateJobRequest& request, const Call& call);
  Task<Result<v1::Job>> cancel(const v1::CancelJobRequest& request, const Call& call);
  Task<Result<v1::CancelJobsResponse>> cancel_many(const v1::CancelJobsRequest& request,
                                                   const Call& call);
  Task<Result<v1::ListJobsResponse>> list(const v1::ListJobsRequest& request, const Call& call);
  Task<Result<v1::MergeJobsResponse>> merge(const v1::MergeJobsRequest& request, const Call& call);
  Task<Result<v1::RedriveJobsResponse>> redrive(const v1::RedriveJobsRequest& request,
                                                const Call& call);

  queue::Service& service_;
  activity::Tracker& tracker_;
};

}  // namespace levee::api
