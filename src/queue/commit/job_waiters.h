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
  // Notes the wake-ups for a job from its construction on. So none is lost while the job is read.
  class Watch {
   public:
    Watch(JobWaiters& waiters, const JobName& job);
    Watch(const Watch&) = delete;
    ~Watch();

    // Returns at once if there has been a wake-up.
    Task<> wait(Clock& clock, Duration timeout, std::stop_token stop);

   private:
    friend JobWaiters;

    JobWaiters& waiters_;
    std::multimap<std::uint64_t, Watch*>::iterator entry_;
    bool is_woken_ = false;
    Signal woken_;
  };

  // Call it with a committed round's `finished_jobs`.
  void wake(std::span<const std::uint64_t> jobs);

 private:
  std::multimap<std::uint64_t, Watch*> watches_;  // By `hash_of` the job's name.
};

}  // namespace levee::queue
