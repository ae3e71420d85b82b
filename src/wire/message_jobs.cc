#include "wire/message_jobs.h"

#include "base/tenant.h"
#include "base/text.h"
#include "levee/v1/messages.pb.h"
#include "outbox/jobs.h"
#include "queue/dependency_order.h"
#include "wire/job_requests.h"
#include "wire/names.h"

namespace levee::wire {
namespace {

Result<queue::NewJob> to_job_of_channel(std::string_view channel, const v1::NewJob& given) {
  queue::NewJob job = LEVEE_TRY(to_new_job(given));
  if (!given.has_account()) {
    job.path.account = account_of(channel);
    LEVEE_TRY(refuse_dot_segment("the channel's account", job.path.account));
  }

  LEVEE_TRY(queue::check(job));
  return job;
}

// Zero if the request is of another type.
template <class Request>
std::size_t jobs_size_as(const Proto& request) {
  const auto* typed = dynamic_cast<const Request*>(&request);
  return typed == nullptr ? 0 : typed->jobs_size();
}

}  // namespace

Result<std::string> to_outbox_jobs(std::string_view channel,
                                   const google::protobuf::RepeatedPtrField<v1::NewJob>& given) {
  if (given.empty()) {
    return std::string();
  }
  LEVEE_TRY(check_range("the number of jobs", given.size(), 0, outbox::kMaxJobs));

  std::vector<queue::NewJob> jobs;
  jobs.reserve(given.size());
  for (const v1::NewJob& each : given) {
    Result<queue::NewJob> job = to_job_of_channel(channel, each);
    if (!job) {
      return invalid("jobs[{}]: {}", jobs.size(), job.error().message);
    }
    jobs.push_back(std::move(*job));
  }
  LEVEE_TRY(queue::sort_by_dependencies(jobs));

  std::string bytes = outbox::encode_jobs(jobs);
  if (bytes.size() > outbox::kMaxJobsBytes) {
    return invalid("jobs must be at most {} bytes together, got {}", outbox::kMaxJobsBytes,
                   bytes.size());
  }
  return bytes;
}

std::size_t count_attached_jobs(const Proto& request) {
  std::size_t count = jobs_size_as<v1::SendMessageRequest>(request) +
                      jobs_size_as<v1::EditMessageRequest>(request) +
                      jobs_size_as<v1::BulkDeleteMessagesRequest>(request);

  if (const auto* batch = dynamic_cast<const v1::SendMessagesRequest*>(&request)) {
    for (const v1::SendMessageRequest& send : batch->messages()) {
      count += send.jobs_size();
    }
  }
  if (const auto* batch = dynamic_cast<const v1::CompleteJobsRequest*>(&request)) {
    for (const v1::CompleteJobsRequest::Item& completion : batch->jobs()) {
      count += completion.enqueue_size();
    }
  }
  return count;
}

}  // namespace levee::wire
