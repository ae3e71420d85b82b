#include "wire/job_reports.h"

#include "base/text.h"
#include "wire/job_requests.h"
#include "wire/json_reader.h"

namespace levee::wire {
namespace {

template <class Item>
Result<std::string> progress_of(const Item& item) {
  return item.has_progress() ? checked_json("progress", item.progress()) : std::string();
}

Result<queue::Complete> to_action(const v1::CompleteJobsRequest::Item& item) {
  queue::Complete completion;
  if (item.has_result()) {
    completion.result = LEVEE_TRY(checked_json("result", item.result()));
  }

  LEVEE_TRY(check_range("the number of jobs in enqueue", item.enqueue_size(), 0,
                        queue::kMaxCompletionJobs));
  for (const v1::NewJob& given : item.enqueue()) {
    Result<queue::NewJob> job = to_new_job(given, /*account=*/"");
    if (!job) {
      return invalid("enqueue[{}]: {}", completion.enqueue.size(), job.error().message);
    }
    completion.enqueue.push_back(std::move(*job));
  }
  return completion;
}

Result<queue::Fail> to_action(const v1::FailJobsRequest::Item& item) {
  queue::Fail failure{.error = item.error(), .permanent = item.permanent()};
  failure.progress = LEVEE_TRY(progress_of(item));
  if (item.has_retry_in_ms()) {
    failure.retry_in = from_milliseconds(item.retry_in_ms());
  }
  return failure;
}

Result<queue::Extend> to_action(const v1::ExtendJobsRequest::Item& item) {
  return queue::Extend{extension_of(item), LEVEE_TRY(progress_of(item))};
}

Result<queue::Release> to_action(const v1::ReleaseJobsRequest::Item& item) {
  return queue::Release{from_milliseconds(item.delay_ms()), LEVEE_TRY(progress_of(item))};
}

template <class Request>
Result<std::vector<queue::Report>> reports_in(const Request& request) {
  LEVEE_TRY(check_range("the number of jobs", request.jobs_size(), 0, queue::kMaxBatch));

  std::vector<queue::Report> reports;
  reports.reserve(request.jobs_size());
  for (const auto& item : request.jobs()) {
    auto action = to_action(item);
    if (!action) {
      return invalid("jobs[{}]: {}", reports.size(), action.error().message);
    }
    reports.push_back({item.lease(), std::move(*action)});
  }
  return reports;
}

}  // namespace

Result<std::vector<queue::Report>> to_reports(const v1::CompleteJobsRequest& request) {
  return reports_in(request);
}

Result<std::vector<queue::Report>> to_reports(const v1::FailJobsRequest& request) {
  return reports_in(request);
}

Result<std::vector<queue::Report>> to_reports(const v1::ExtendJobsRequest& request) {
  return reports_in(request);
}

Result<std::vector<queue::Report>> to_reports(const v1::ReleaseJobsRequest& request) {
  return reports_in(request);
}

Duration extension_of(const v1::ExtendJobsRequest::Item& item) {
  return item.has_lease_ms() ? from_milliseconds(item.lease_ms()) : queue::kDefaultLease;
}

}  // namespace levee::wire
