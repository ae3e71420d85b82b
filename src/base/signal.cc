#include "base/signal.h"

#include "base/loop.h"

namespace levee {

Task<> Signal::wait() {
  return suspend([this](Callback resume) { waiters_.push_back(std::move(resume)); });
}

Task<bool> Signal::wait_for(Clock& clock, Duration timeout, std::stop_token stop) {
  // Shared, because a stop from another thread may reach the loop after the wait has ended.
  struct Wait {
    Callback resume;
    std::list<Callback>::iterator position;
    bool notified = false;
  };
  const auto wait = std::make_shared<Wait>();

  const auto give_up = [this, wait] {
    if (wait->resume) {
      waiters_.erase(wait->position);
      std::exchange(wait->resume, nullptr)();
    }
  };
  const auto alarm = clock.set_alarm(timeout, give_up);
  const std::stop_callback on_stop(stop,
                                   [&loop = Loop::current(), give_up] { loop.post(give_up); });

  co_await suspend([&](Callback resume) {
    wait->resume = std::move(resume);
    wait->position = waiters_.insert(waiters_.end(), [wait] {
      wait->notified = true;
      std::exchange(wait->resume, nullptr)();
    });
  });
  co_return wait->notified;
}

void Signal::notify_one() {
  if (!waiters_.empty()) {
    waiters_.front()();
    waiters_.pop_front();
  }
}

void Signal::notify_all() {
  while (!waiters_.empty()) {
    notify_one();
  }
}

Task<Semaphore::Permit> Semaphore::acquire() {
  if (Permit permit = try_acquire()) {
    co_return permit;
  }
  co_await freed_.wait();
  co_return Permit(this);
}

Semaphore::Permit Semaphore::try_acquire() {
  if (free_ == 0) {
    return nullptr;
  }
  --free_;
  return Permit(this);
}

void Semaphore::Release::operator()(Semaphore* semaphore) const {
  // A permit goes straight to the first waiter, so that no later caller can take it in between.
  if (semaphore->waiting() > 0) {
    semaphore->freed_.notify_one();
  } else {
    ++semaphore->free_;
  }
}

}  // namespace levee
