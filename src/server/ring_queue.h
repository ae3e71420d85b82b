#pragma once

#include <vector>

#include "activity/tracker.h"
#include "cluster/forwarder.h"
#include "outbox/job_sink.h"
#include "queue/service.h"

namespace levee::server {

// Takes the relay's jobs to this node's queue or, in a ring, to the node that holds the queue.
class RingQueue final : public outbox::JobSink {
 public:
  RingQueue(queue::Service& own, cluster::Forwarder& forwarder, activity::Tracker& tracker)
      : own_(own), forwarder_(forwarder), tracker_(tracker) {}

  Task<Result<std::vector<Result<queue::Enqueued>>>> enqueue(
      std::vector<queue::NewJob> jobs) override;

 private:
  queue::Service& own_;
  cluster::Forwarder& forwarder_;
  activity::Tracker& tracker_;
};

}  // namespace levee::server
