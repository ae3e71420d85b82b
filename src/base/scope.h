#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <stop_token>

#include "base/loop.h"
#include "base/task.h"

namespace levee {

// Owns background tasks, on any loops, so that stopping can wait for them. Thread-safe.
class Scope {
 public:
  ~Scope();

  void spawn(Loop& loop, Task<> task);

  // The tasks watch this, and end soon after it is set.
  std::stop_token token() const { return stop_.get_token(); }
  void request_stop() { stop_.request_stop(); }

  // Requests a stop, and blocks until every task has ended. Not for a loop's thread.
  void stop();

  bool is_idle() const;

 private:
  std::stop_source stop_;
  mutable std::mutex mutex_;
  std::condition_variable idle_;
  std::size_t running_ = 0;
};

}  // namespace levee
