#include "base/signal.h"

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"

namespace levee {
namespace {

using namespace std::chrono_literals;

TEST(Signals, AWaitEndsByNotificationTimeoutOrStop) {
  Loop loop;
  ManualClock clock;
  Signal signal;
  std::stop_source stop;
  std::optional<bool> timed_out;
  std::optional<bool> stopped;
  std::optional<bool> notified;
  loop.spawn(keep_result(signal.wait_for(clock, 1s), timed_out));
  loop.spawn(keep_result(signal.wait_for(clock, 1h, stop.get_token()), stopped));
  loop.spawn(keep_result(signal.wait_for(clock, 1h), notified));
  loop.run_until_idle();

  clock.advance(1s);
  stop.request_stop();
  loop.run_until_idle();
  EXPECT_EQ(timed_out, false);
  EXPECT_EQ(stopped, false);
  EXPECT_EQ(notified, std::nullopt);

  signal.notify_one();
  loop.run_until_idle();
  EXPECT_EQ(notified, true);
}

}  // namespace
}  // namespace levee
