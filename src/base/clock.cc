#include "base/clock.h"

#include <boost/asio/steady_timer.hpp>

#include "base/loop.h"
#include "base/signal.h"

namespace levee {
namespace {

class TimerAlarm final : public Clock::Alarm {
 public:
  TimerAlarm(Duration delay, Callback callback)
      : callback_(std::make_shared<Callback>(std::move(callback))),
        timer_(Loop::current().executor(), delay) {
    // A timer that has just expired can't be cancelled, so the handler asks if it is still wanted.
    timer_.async_wait([wanted = std::weak_ptr(callback_)](boost::system::error_code) {
      if (const auto still_wanted = wanted.lock()) {
        (*still_wanted)();
      }
    });
  }

 private:
  std::shared_ptr<Callback> callback_;
  boost::asio::steady_timer::rebind_executor<Executor>::other timer_;
};

}  // namespace

Task<> Clock::sleep(Duration delay, std::stop_token stop) {
  Signal never;
  co_await never.wait_for(*this, delay, std::move(stop));
}

Time SystemClock::now() const {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

std::unique_ptr<Clock::Alarm> SystemClock::set_alarm(Duration delay, Callback callback) {
  return std::make_unique<TimerAlarm>(delay, std::move(callback));
}

}  // namespace levee
