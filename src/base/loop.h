#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "base/blocking_pool.h"
#include "base/run_queue.h"
#include "base/task.h"

namespace levee {

// A single-threaded event loop. State that belongs to one loop needs no lock.
// Nothing that runs on a loop may block. `post` and `spawn` may be called from any thread.
//
// Work without a tenant runs in order of arrival, and must be brief. Tenants' work waits in the
// RunQueue, which divides the rest of the loop's time among them.
class Loop {
 public:
  explicit Loop(std::size_t index = 0);

  // The loop that is running the caller. There must be one.
  static Loop& current();
  bool is_current() const;

  // This loop's index among its Loops, for state that is kept once for each loop.
  std::size_t index() const { return index_; }
  Executor executor() { return context_.get_executor(); }

  void post(Callback work);
  void post(TenantId tenant, Callback work);

  // Starts `task`, and calls `done` on this loop after it. Prefer Scope::spawn, which can wait.
  void spawn(Task<> task, Callback done = nullptr, TenantId tenant = TenantId::kNone);

  // Only the loop itself may call these three.
  bool has_backlog() const { return !run_queue_.empty(); }
  std::size_t backlog_of(TenantId tenant) const { return run_queue_.size_of(tenant); }
  BlockingPool& helper();  // See base/offload.h.

  // Runs the loop on the calling thread until `stop`.
  void run();
  void stop();

  // Runs the loop on the calling thread until nothing is ready, or until `done` holds.
  void run_until_idle();
  void run_until(const std::function<bool()>& done);

 private:
  void schedule_slice();

  const std::size_t index_;
  boost::asio::io_context context_{1};
  RunQueue run_queue_;
  bool is_slice_scheduled_ = false;
  std::optional<BlockingPool> helper_;
};

// Some loops, each on a thread of its own, from construction until `stop` or destruction.
class Loops {
 public:
  explicit Loops(std::size_t count);
  ~Loops() { stop(); }

  // Abandons whatever is still running, so wait for that first.
  void stop();

  std::size_t size() const { return loops_.size(); }
  Loop& at(std::size_t index) { return *loops_[index]; }

  // The loop that `key` belongs to: always the same one within a process.
  Loop& owner_of(std::string_view key);

 private:
  std::vector<std::unique_ptr<Loop>> loops_;
  std::vector<std::jthread> threads_;
};

// Awaits `task`, and leaves its result in `result`.
template <class T>
Task<> keep_result(Task<T> task, std::optional<T>& result) {
  result.emplace(co_await std::move(task));
}

// Runs `task` on `loop`, and returns to the caller's loop and tenant with its result.
Task<> run_on(Loop& loop, Task<> task, TenantId tenant = current_tenant());

template <class T>
Task<T> run_elsewhere(Loop& loop, Task<T> task, TenantId tenant) {
  std::optional<T> result;
  co_await run_on(loop, keep_result(std::move(task), result), tenant);
  co_return std::move(*result);
}

template <class T>
Task<T> run_on(Loop& loop, Task<T> task, TenantId tenant = current_tenant()) {
  const bool is_here = loop.is_current() && tenant == current_tenant();
  return is_here ? std::move(task) : run_elsewhere(loop, std::move(task), tenant);
}

// Runs `task` on `loop`, and blocks until it ends. For threads that are not loops.
void block_on(Loop& loop, Task<> task);

template <class T>
T block_on(Loop& loop, Task<T> task) {
  std::optional<T> result;
  block_on(loop, keep_result(std::move(task), result));
  return std::move(*result);
}

// Runs the tasks concurrently on the caller's loop, and waits for all of them.
Task<> run_all(std::vector<Task<>> tasks);

template <class T>
Task<std::vector<T>> run_all(std::vector<Task<T>> tasks) {
  std::vector<std::optional<T>> slots(tasks.size());
  std::vector<Task<>> wrappers;
  wrappers.reserve(tasks.size());
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    wrappers.push_back(keep_result(std::move(tasks[index]), slots[index]));
  }
  co_await run_all(std::move(wrappers));

  std::vector<T> results;
  results.reserve(slots.size());
  for (std::optional<T>& slot : slots) {
    results.push_back(std::move(*slot));
  }
  co_return results;
}

}  // namespace levee
