#include "queue/commit/job_waiters.h"

#include <utility>

namespace levee::queue {

JobWaiters::Watch::Watch(JobWaiters& waiters, const JobName& job)
    : waiters_(waiters), entry_(waiters.watches_.emplace(hash_of(job), this)) {}

JobWaiters::Watch::~Watch() {
  waiters_.watches_.erase(entry_);
}

Task<> JobWaiters::Watch::wait(Clock& clock, Duration timeout, std::stop_token stop) {
  if (!is_woken_) {
    co_await woken_.wait_for(clock, timeout, std::move(stop));
  }
}

void JobWaiters::wake(std::span<const std::uint64_t> jobs) {
  for (const std::uint64_t job : jobs) {
    for (auto [each, end] = watches_.equal_range(job); each != end; ++each) {
      each->second->is_woken_ = true;
      each->second->woken_.notify_all();
    }
  }
}

}  // namespace levee::queue
