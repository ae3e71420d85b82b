#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/clock.h"
#include "base/loop.h"

namespace levee {

// A clock that moves only when a test moves it. Thread-safe.
class ManualClock final : public Clock {
 public:
  static constexpr Time kStart = std::chrono::sys_days(std::chrono::year(2025) / 6 / 1);

  explicit ManualClock(Time start = kStart) : now_(start) {}

  Time now() const override;
  std::unique_ptr<Alarm> set_alarm(Duration delay, Callback callback) override;

  // Lets time pass, and posts the alarms that come due to their loops.
  void advance(Duration amount);

  // Changes the time of day, either way, as an operator might. No time passes for the alarms.
  void step(Duration amount);

  // How long until the next alarm, if one is set.
  std::optional<Duration> until_next_alarm();

 private:
  struct Pending {
    Loop* loop;
    std::weak_ptr<Callback> callback;
  };

  mutable std::mutex mutex_;
  Time now_;
  Duration elapsed_{0};
  std::multimap<Duration, Pending> alarms_;
};

}  // namespace levee
