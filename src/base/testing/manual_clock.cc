#include "base/testing/manual_clock.h"

namespace levee {
namespace {

struct ManualAlarm final : Clock::Alarm {
  std::shared_ptr<Callback> ring;
};

}  // namespace

Time ManualClock::now() const {
  const std::scoped_lock lock(mutex_);
  return now_;
}

std::unique_ptr<Clock::Alarm> ManualClock::set_alarm(Duration delay, Callback ring) {
  auto alarm = std::make_unique<ManualAlarm>();
  alarm->ring = std::make_shared<Callback>(std::move(ring));
  {
    const std::scoped_lock lock(mutex_);
    alarms_.emplace(elapsed_ + delay, Pending{&Loop::current(), alarm->ring});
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
    if (due.ring.expired()) {
      continue;
    }
    due.loop->post([wanted = due.ring] {
      if (const auto ring = wanted.lock()) {
        (*ring)();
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
  while (!alarms_.empty() && alarms_.begin()->second.ring.expired()) {
    alarms_.erase(alarms_.begin());
  }
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first - elapsed_);
}

}  // namespace levee
