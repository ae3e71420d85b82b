#include "base/scope.h"

#include "base/result.h"

namespace levee {

Scope::~Scope() {
  LEVEE_CHECK(is_idle());
}

void Scope::spawn(Loop& loop, Task<> task) {
  {
    const std::scoped_lock lock(mutex_);
    ++running_;
  }

  loop.spawn(std::move(task), [this] {
    const std::scoped_lock lock(mutex_);
    if (--running_ == 0) {
      idle_.notify_all();
    }
  });
}

void Scope::stop() {
  request_stop();

  std::unique_lock lock(mutex_);
  idle_.wait(lock, [this] { return running_ == 0; });
}

bool Scope::is_idle() const {
  const std::scoped_lock lock(mutex_);
  return running_ == 0;
}

}  // namespace levee
