#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/fair_queue.h"
#include "base/task.h"

namespace levee {

// A fixed number of threads for work that would block a loop, such as reading a disk. Thread-safe.
//
// Tenants get equal shares of the threads' time, and one tenant's work starts in order. Running
// work can't be interrupted, so the last quarter of the threads is kept for tenants that have none.
class BlockingPool {
 public:
  // A positive `niceness` lowers the threads' priority.
  explicit BlockingPool(std::size_t threads, int niceness = 0);

  // Waits for the work that has been submitted.
  ~BlockingPool();

  // Runs `work` on one of the threads, charged to the current tenant, and then resumes the caller.
  Task<> run(Callback work);

  // The same, without waiting for it. `done` is called after `work` has been destroyed.
  void post(Callback work, Callback done = nullptr);

 private:
  struct Request {
    Callback work;
    Callback done;
  };

  void serve();

  // These need the lock.
  bool may_start(TenantId tenant) const;
  bool has_work_to_start() const;

  const std::size_t size_;

  std::mutex mutex_;
  std::condition_variable changed_;
  FairQueue<Request> waiting_;
  absl::flat_hash_map<TenantId, std::size_t> threads_by_tenant_;
  std::size_t busy_ = 0;
  bool is_stopping_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace levee
