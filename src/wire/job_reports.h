#pragma once

#include <vector>

#include "levee/v1/jobs.pb.h"
#include "queue/job.h"

// From workers' reports to the queue's types. The service checks bounds.
namespace levee::wire {

Result<std::vector<queue::Report>> to_reports(const v1::CompleteJobsRequest& request);
Result<std::vector<queue::Report>> to_reports(const v1::FailJobsRequest& request);
Result<std::vector<queue::Report>> to_reports(const v1::ExtendJobsRequest& request);
Result<std::vector<queue::Report>> to_reports(const v1::ReleaseJobsRequest& request);

// How long the lease is to last from now.
Duration extension_of(const v1::ExtendJobsRequest::Item& item);

}  // namespace levee::wire
