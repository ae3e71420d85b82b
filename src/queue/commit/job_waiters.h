#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <stop_token>

#include "base/clock.h"
#include "base/signal.h"
#include "queue/job.h"

namespace levee::queue {

// The requests on this server that wait for a job to end or die. A wake-up is only a hint: it may
// be for another job, and none comes for what another server commits. It belongs to the tiers'
// loop.
class JobWaiters {
 public:
  // Call it with a committed round's `finished_jobs`.
  void wake(std::span<const std::uint64_t> jobs);

 private:
  std::map<std::uint64_t, Signal> signals_;  // By `hash_of` the job's name.
};

}  // namespace levee::queue
