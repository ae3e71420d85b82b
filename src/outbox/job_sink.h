#pragma once

#include <vector>

#include "base/result.h"
#include "base/task.h"
#include "queue/job.h"

namespace levee::outbox {

// The job queue as the relay sees it, whether it is in this process or on another node of the ring.
// Any loop may call it.
class JobSink {
 public:
  virtual ~JobSink() = default;

  // As queue::Service::enqueue, with one result for each job. Every job has an ID, so a call is
  // safe to repeat after any failure.
  virtual Task<Result<std::vector<Result<queue::Enqueued>>>> enqueue(
      std::vector<queue::NewJob> jobs) = 0;
};

}  // namespace levee::outbox
