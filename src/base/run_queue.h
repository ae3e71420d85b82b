#pragma once

#include <chrono>
#include <cstddef>
#include <functional>

#include "base/fair_queue.h"
#include "base/task.h"

namespace levee {

// The tenants' work that is ready to run on one loop. Each tenant gets an equal share of the loop's
// time, as Seastar's scheduling groups do. Only that loop may use it.
class RunQueue {
 public:
  using Stopwatch = std::function<std::chrono::nanoseconds()>;

  // How long a tenant runs before the next one does.
  static constexpr std::chrono::nanoseconds kQuantum = std::chrono::microseconds(100);

  // How long the loop runs tenants' work before it looks at its sockets again.
  static constexpr std::chrono::nanoseconds kSlice = std::chrono::microseconds(500);

  explicit RunQueue(Stopwatch stopwatch) : stopwatch_(std::move(stopwatch)) {}

  bool empty() const { return ready_.empty(); }
  std::size_t size_of(TenantId tenant) const { return ready_.size_of(tenant); }

  void push(TenantId tenant, Callback work) { ready_.push(tenant, std::move(work)); }

  // Runs work, each piece as its tenant, until none is left or a slice of time has passed.
  void run_slice();

 private:
  const Stopwatch stopwatch_;
  FairQueue<Callback> ready_{kQuantum.count()};
};

}  // namespace levee
