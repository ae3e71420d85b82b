#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <thread>

#include "base/testing/manual_clock.h"

namespace levee::outbox {

// Keeps advancing a ManualClock, far faster than real time, for tests whose loops have threads.
class FastClock {
 public:
  explicit FastClock(ManualClock& clock)
      : ticker_([&clock](const std::stop_token& stop) {
          while (!stop.stop_requested()) {
            clock.advance(kTick);
            std::this_thread::sleep_for(kRealTick);
          }
        }) {}

  // A condition that never holds fails the test, and ends it.
  static void wait_until(const std::function<bool()>& is_done) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (!is_done()) {
      if (std::chrono::steady_clock::now() > deadline) {
        throw std::runtime_error("the condition never held");
      }
      std::this_thread::sleep_for(kRealTick);
    }
  }

 private:
  static constexpr std::chrono::milliseconds kTick{25};
  static constexpr std::chrono::milliseconds kRealTick{1};

  std::jthread ticker_;
};

}  // namespace levee::outbox
