#include "base/blocking_pool.h"

#include <chrono>

#include <unistd.h>

namespace levee {
namespace {

constexpr std::chrono::nanoseconds kPoolQuantum = std::chrono::microseconds(200);

}  // namespace

BlockingPool::BlockingPool(std::size_t threads, int niceness)
    : size_(threads), waiting_(kPoolQuantum.count()) {
  for (std::size_t index = 0; index < threads; ++index) {
    threads_.emplace_back([this, niceness] {
      std::ignore = nice(niceness);  // On Linux this affects only the calling thread.
      serve();
    });
  }
}

BlockingPool::~BlockingPool() {
  const std::scoped_lock lock(mutex_);
  is_stopping_ = true;
  changed_.notify_all();
}

Task<> BlockingPool::run(Callback work) {
  co_await suspend([&](Callback resume) { post(std::move(work), std::move(resume)); });
}

void BlockingPool::post(Callback work, Callback done) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push(current_tenant(), {std::move(work), std::move(done)});
  }
  changed_.notify_one();
}

bool BlockingPool::may_start(TenantId tenant) const {
  return size_ - busy_ > size_ / 4 || !threads_by_tenant_.contains(tenant);
}

bool BlockingPool::has_work_to_start() const {
  std::size_t held_back = 0;
  for (const auto& [tenant, threads] : threads_by_tenant_) {
    held_back += may_start(tenant) ? 0 : waiting_.size_of(tenant);
  }
  return waiting_.size() > held_back;
}

void BlockingPool::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return has_work_to_start() || is_stopping_; });
    if (!has_work_to_start()) {
      return;  // Whatever is held back is left to the threads that are busy.
    }

    // Work costs at least a quantum, paid now, so that the next free thread serves another tenant.
    auto [tenant, request] = waiting_.pop([this](TenantId each) { return may_start(each); });
    waiting_.charge(tenant, kPoolQuantum.count());
    ++threads_by_tenant_[tenant];
    ++busy_;
    if (has_work_to_start()) {
      changed_.notify_one();
    }
    lock.unlock();

    const auto started = std::chrono::steady_clock::now();
    std::exchange(request.work, nullptr)();
    const std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - started;
    if (request.done) {
      request.done();
    }

    lock.lock();
    waiting_.charge(tenant, std::max(taken - kPoolQuantum, std::chrono::nanoseconds(0)).count());
    --busy_;
    if (--threads_by_tenant_[tenant] == 0) {
      threads_by_tenant_.erase(tenant);
    }
  }
}

}  // namespace levee
