#include "base/testing/manual_clock.h"

namespace levee {
namespace {

struct ManualAlarm final : Clock::Alarm {
  std::shared_ptr<Callback> callback;
};

}  // namespace

Time ManualClock::now() const {
  const std::scoped_lock lock(mutex_);
  return now_;
}

std::unique_ptr<Clock::Alarm> ManualClock::set_alarm(Duration delay, Callback callback) {
  auto alarm = std::make_unique<ManualAlarm>();
  alarm->callback = std::make_shared<Callback>(std::move(callback));
  {
    const std::scoped_lock lock(mutex_);
    alarms_.emplace(elapsed_ + delay, Pending{&Loop::current(), alarm->callback});
  }

  advance(Duration(0));
  return alarm;
}

void ManualClock::advance(Duration amount) {
  const std::scoped_lock lock(mutex_);
  now_ += amount;
  elapsed_ += amount;

  while (!alarms_.empty() && alarms_.begin()->first <= elapsed_) {
    const Pending due = alarms_.extract(alarms_.begin()).mapped();
    if (due.callback.expired()) {
      continue;
    }
    due.loop->post([wanted = due.callback] {
      if (const auto callback = wanted.lock()) {
        (*callback)();
      }
    });
  }
}

void ManualClock::step(Duration amount) {
  const std::scoped_lock lock(mutex_);
  now_ += amount;
}

std::optional<Duration> ManualClock::until_next_alarm() {
  const std::scoped_lock lock(mutex_);
  while (!alarms_.empty() && alarms_.begin()->second.callback.expired()) {
    alarms_.erase(alarms_.begin());
  }
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first - elapsed_);
}

}  // namespace levee
