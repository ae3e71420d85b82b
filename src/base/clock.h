#pragma once

#include <memory>
#include <stop_token>

#include "base/task.h"
#include "base/time.h"

namespace levee {

// Where all time comes from, so that a test can be in charge of it. Thread-safe.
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

  // Calls `ring` on the caller's loop once `delay` has passed, whatever steps `now` takes.
  [[nodiscard]] virtual std::unique_ptr<Alarm> set_alarm(Duration delay, Callback ring) = 0;

  // Returns after `delay`, or sooner on a stop.
  Task<> sleep(Duration delay, std::stop_token stop = {});
};

class SystemClock final : public Clock {
 public:
  Time now() const override;
  std::unique_ptr<Alarm> set_alarm(Duration delay, Callback ring) override;
};

}  // namespace levee
