#pragma once

#include <memory>
#include <stop_token>

#include "base/task.h"
#include "base/time.h"

namespace levee {

// The source of all time, so that a test can control it. Thread-safe.
class Clock {
 public:
  // Cancels its callback when it is destroyed, which must happen on the loop that set it.
  class Alarm {
   public:
    virtual ~Alarm() = default;
  };

  virtual ~Clock() = default;

  // The time of day. It can step backwards.
  virtual Time now() const = 0;

  // Calls `callback` on the caller's loop once `delay` has passed, even if `now` jumps meanwhile.
  [[nodiscard]] virtual std::unique_ptr<Alarm> set_alarm(Duration delay, Callback callback) = 0;

  // Returns after `delay`, or sooner on a stop.
  Task<> sleep(Duration delay, std::stop_token stop = {});
};

class SystemClock final : public Clock {
 public:
  Time now() const override;
  std::unique_ptr<Alarm> set_alarm(Duration delay, Callback callback) override;
};

}  // namespace levee
