#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <stop_token>

#include "base/clock.h"
#include "base/task.h"

namespace levee {

// A condition variable for the tasks of one loop. A notification isn't stored: it wakes only the
// tasks that are waiting. They run later, in order, and by then the Signal may have been destroyed.
class Signal {
 public:
  Task<> wait();

  // Returns false if the time ran out or a stop was requested first.
  Task<bool> wait_for(Clock& clock, Duration timeout, std::stop_token stop = {});

  void notify_one();
  void notify_all();

  std::size_t waiting() const { return waiters_.size(); }

 private:
  std::list<Callback> waiters_;
};

// Lets a bounded number of one loop's tasks do something at once. First come, first served.
class Semaphore {
 public:
  struct Release {
    void operator()(Semaphore* semaphore) const;
  };
  using Permit = std::unique_ptr<Semaphore, Release>;

  explicit Semaphore(std::size_t permits) : free_(permits) {}

  Task<Permit> acquire();

  // Null unless a permit is free, and so nobody is waiting.
  Permit try_acquire();

  std::size_t waiting() const { return freed_.waiting(); }

 private:
  std::size_t free_;
  Signal freed_;
};

}  // namespace levee
