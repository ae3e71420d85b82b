#include "server/ring_queue.h"

#include "api/handlers/job_handlers.h"
#include "base/offload.h"
#include "outbox/jobs.h"

namespace levee::server {
namespace {

using EnqueueResults = std::vector<Result<queue::Enqueued>>;

Task<v1::RelayJobsRequest> to_relay_request(const std::vector<queue::NewJob>& jobs) {
  std::size_t bytes = 0;
  for (const queue::NewJob& job : jobs) {
    bytes += job.variable_bytes();
  }

  v1::RelayJobsRequest request;
  request.set_batch(co_await offload(bytes, [&] { return outbox::encode_jobs(jobs); }));
  co_return request;
}

Result<EnqueueResults> read_relay_reply(const std::string& reply, std::size_t job_count) {
  v1::EnqueueJobsResponse response;
  if (!response.ParseFromString(reply) || std::cmp_not_equal(response.jobs_size(), job_count)) {
    return fail(Code::kUnknown, "the reply of the node that holds the queue can't be read");
  }

  EnqueueResults results;
  results.reserve(job_count);
  for (const v1::EnqueueJobsResponse::Item& item : response.jobs()) {
    if (item.has_error()) {
      results.emplace_back(Failure(wire::to_error(item.error())));
    } else {
      results.emplace_back(queue::Enqueued{.id = item.id(), .duplicate = item.duplicate()});
    }
  }
  return results;
}

}  // namespace

Task<Result<EnqueueResults>> RingQueue::enqueue(std::vector<queue::NewJob> jobs) {
  if (forwarder_.is_needed() && !forwarder_.view()->holds_queue) {
    const v1::RelayJobsRequest request = co_await to_relay_request(jobs);

    // Without an answer, this node's queue has just become the ring's.
    if (const cluster::Forwarder::Answer answer =
            co_await forwarder_.forward({.message = request})) {
      const cluster::Forwarder::Reply reply = LEVEE_CO_TRY(*answer);
      co_return read_relay_reply(*reply, jobs.size());
    }
  }
  co_return co_await api::enqueue_and_track(own_, tracker_, std::move(jobs));
}

}  // namespace levee::server
