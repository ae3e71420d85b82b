#pragma once

#include <span>
#include <string>
#include <vector>

#include "levee/v1/jobs.pb.h"
#include "queue/job.h"

// From the queue's jobs to the API's replies.
namespace levee::wire {

void set_job(v1::Job& out, queue::Job job);
v1::Job to_proto(queue::Job job);

// A LeaseJobsResponse in each encoding. The JSON is written directly: see field_encoders.h.
std::string leases_as_protobuf(std::vector<queue::Job> jobs);
std::string leases_as_json(std::span<const queue::Job> jobs);

}  // namespace levee::wire
