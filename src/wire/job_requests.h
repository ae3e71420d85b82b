#pragma once

#include <cstdint>
#include <vector>

#include "levee/v1/jobs.pb.h"
#include "queue/service.h"

// From the requests of jobs.proto to the queue's types. The service checks bounds; these check
// only what its types can't express.
namespace levee::wire {

// Saturates, so that the service can refuse an absurd value.
Duration from_milliseconds(std::int64_t count);

Result<queue::NewJob> to_new_job(const v1::NewJob& given);
Result<std::vector<queue::NewJob>> to_new_jobs(const v1::EnqueueJobsRequest& request);
Result<queue::LeaseRequest> to_lease_request(const v1::LeaseJobsRequest& request);
Result<queue::JobQuery> to_job_query(const v1::ListJobsRequest& request);
Result<queue::RedriveRequest> to_redrive_request(const v1::RedriveJobsRequest& request);

queue::Report to_report(const v1::CompleteJobsRequest::Item& item);
queue::Report to_report(const v1::FailJobsRequest::Item& item);
queue::Report to_report(const v1::ExtendJobsRequest::Item& item);
queue::Report to_report(const v1::ReleaseJobsRequest::Item& item);

}  // namespace levee::wire
