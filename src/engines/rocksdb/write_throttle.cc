#include "engines/rocksdb/write_throttle.h"

#include <pthread.h>

namespace levee::rocks {
namespace {

constexpr std::size_t kBytesPerMeasurement = 1 << 20;

// While the throttle is active, all tenants together repay 4 MiB a second.
constexpr auto kThrottleTick = std::chrono::milliseconds(4);
constexpr std::size_t kRepaidBytesPerTick = 16 << 10;

}  // namespace

WriteThrottle::WriteThrottle(Measure measure)
    : measure_(std::move(measure)), thread_([this](const std::stop_token& stop) { run(stop); }) {}

Task<> WriteThrottle::admit(std::size_t bytes) {
  if (!is_active() || current_tenant() == TenantId::kNone) {
    co_return;
  }

  co_await suspend([&](Callback resume) {
    const std::scoped_lock lock(mutex_);
    if (is_active()) {
      resume = debts_.add(current_tenant(), bytes, std::move(resume));
    }
    if (resume) {
      resume();
    }
  });
}

void WriteThrottle::count_write(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  unmeasured_bytes_ += bytes;
  if (unmeasured_bytes_ >= kBytesPerMeasurement) {
    written_.notify_one();
  }
}

void WriteThrottle::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "levee-throttle");
  const auto is_due = [this] { return is_active() || unmeasured_bytes_ >= kBytesPerMeasurement; };

  std::unique_lock lock(mutex_);
  while (written_.wait(lock, stop, is_due) && !stop.stop_requested()) {
    unmeasured_bytes_ = 0;
    lock.unlock();
    const TableSet congested = measure_();
    lock.lock();

    congested_ = congested;
    for (Callback& start : is_active() ? debts_.repay(kRepaidBytesPerTick) : debts_.forgive_all()) {
      start();
    }
    if (is_active()) {
      written_.wait_for(lock, stop, kThrottleTick, [] { return false; });
    }
  }
}

}  // namespace levee::rocks
