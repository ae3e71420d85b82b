#include "base/run_queue.h"

namespace levee {

void RunQueue::run_slice() {
  std::chrono::nanoseconds now = stopwatch_();
  const std::chrono::nanoseconds end = now + kSlice;

  while (!ready_.empty() && now < end) {
    auto [tenant, work] = ready_.pop();
    const TenantScope scope(tenant);
    work();

    const std::chrono::nanoseconds started = std::exchange(now, stopwatch_());
    ready_.charge(tenant, (now - started).count());
  }
}

}  // namespace levee
