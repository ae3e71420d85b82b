#include "migration/copy/throttle.h"

#include "base/testing/support.h"

namespace levee::migration {
namespace {

using namespace std::chrono_literals;

TEST(Throttles, KeepToTheRate) {
  Throttle throttle(1000, 0ms);
  const Time start = from_unix_ms(1'000'000);

  Time now = start;
  for (std::size_t done = 0; done < 10'000; done += throttle.step_size(4096)) {
    now += 1ms;
    now += throttle.pause_after(throttle.step_size(4096), 1h, now);
  }
  EXPECT_NEAR((now - start) / 1ms, 10'000, 100);
}

TEST(Throttles, BackOffWhileLiveCallsAreSlowAndThenRecover) {
  Throttle throttle(0, 100ms);
  const Time now = from_unix_ms(1'000'000);
  EXPECT_EQ(throttle.pause_after(1, 99ms, now), 0ms);

  const Duration first = throttle.pause_after(1, 101ms, now);
  EXPECT_GT(throttle.pause_after(1, 101ms, now), first);
  EXPECT_LT(throttle.step_size(100'000), 100'000);

  throttle.pause_after(1, 1ms, now);
  EXPECT_EQ(throttle.pause_after(1, 1ms, now), 0ms);
  EXPECT_FALSE(throttle.is_backing_off());
}

}  // namespace
}  // namespace levee::migration
