#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "levee/v1/jobs.pb.h"
#include "queue/service.h"

// From the requests of jobs.proto to the queue's types. The service checks bounds; these check
// only what its types can't express.
namespace levee::wire {

// Saturates, so that the service can refuse an absurd value.
Duration from_milliseconds(std::int64_t count);

template <class Request>
queue::PageRequest to_page_request(const Request& request) {
  queue::PageRequest page{.cursor = request.cursor()};
  if (request.has_limit()) {
    page.limit = request.limit();
  }
  return page;
}

// `account` is for a job that names none.
Result<queue::NewJob> to_new_job(const v1::NewJob& given,
                                 std::string_view account = queue::kDefaultName);
Result<queue::NewJob> to_new_job(const v1::JobTemplate& given, std::string_view account);

Result<std::vector<queue::NewJob>> to_new_jobs(const v1::EnqueueJobsRequest& request);
Result<queue::LeaseRequest> to_lease_request(const v1::LeaseJobsRequest& request);
Result<queue::JobEdit> to_job_edit(const v1::UpdateJobRequest& request);
Result<queue::CancelRequest> to_cancel_request(const v1::CancelJobsRequest& request);
Result<queue::JobQuery> to_job_query(const v1::ListJobsRequest& request);
Result<queue::RedriveRequest> to_redrive_request(const v1::RedriveJobsRequest& request);

}  // namespace levee::wire
