#include "activity/latencies.h"

#include "base/testing/support.h"

namespace levee::activity {
namespace {

using namespace std::chrono_literals;

TEST(Latencies, APercentileIsWithinSevenPercentAtAnyScale) {
  for (const Duration unit : {Duration(1us), Duration(70us), Duration(3ms), Duration(1min)}) {
    Latencies latencies;
    for (int step = 1; step <= 100; ++step) {
      latencies.add(step * unit);
    }

    EXPECT_NEAR(latencies.percentile(0.5)->count(), 50 * unit.count(), 3.5 * unit.count());
    EXPECT_NEAR(latencies.percentile(0.99)->count(), 99 * unit.count(), 7 * unit.count());
  }
}

TEST(Latencies, WhatIsOutOfRangeCountsAtTheNearerEnd) {
  Latencies latencies;
  EXPECT_EQ(latencies.percentile(0.5), std::nullopt);

  latencies.add(-5s);
  latencies.add(Duration::max());
  EXPECT_EQ(latencies.percentile(0.5), Duration(0));
  EXPECT_GT(latencies.percentile(1), std::chrono::days(11));
}

}  // namespace
}  // namespace levee::activity
