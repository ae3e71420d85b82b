#include "activity/heavy_hitters.h"

#include "activity/summary.h"
#include "base/testing/support.h"

namespace levee::activity {
namespace {

TEST(HeavyHitters, AMillionChannelsStayWithinTheBoundAndTheHotOneIsNamed) {
  constexpr int kChannels = 1'000'000;
  constexpr int kColdReadsPerHotRead = 100;

  Period period;
  std::size_t most_names = 0;
  for (int number = 0; number < kChannels; ++number) {
    period.channels.add(std::to_string(number), {.reads = 1});
    if (number >= kChannels / 2 && number % kColdReadsPerHotRead == 0) {
      period.channels.add("hot", {.reads = 1});
    }
    most_names = std::max(most_names, period.channels.size());
  }

  constexpr int kHotReads = kChannels / 2 / kColdReadsPerHotRead;
  const HotChannel hottest = hottest_channels(period, 1).front();
  EXPECT_EQ(most_names, HeavyHitters<ChannelTally>::kCapacity);
  EXPECT_EQ(hottest.name, "hot");
  EXPECT_LE(hottest.tally.reads, kHotReads);
  EXPECT_GE(hottest.tally.reads, kHotReads * 0.99);
  EXPECT_EQ(period.channels.total().reads, kChannels + kHotReads);
}

TEST(HeavyHitters, ANewNameOvertakesNamesThatWereOnceHot) {
  Period period;
  for (std::size_t number = 0; number < HeavyHitters<ChannelTally>::kCapacity; ++number) {
    period.channels.add(fmt::format("old-{}", number), {.reads = 50});
  }
  for (int number = 0; number < 100'000; ++number) {
    period.channels.add(number % 100 == 0 ? "new" : std::to_string(number), {.reads = 1});
  }

  EXPECT_EQ(hottest_channels(period, 1).front().name, "new");
}

TEST(HeavyHitters, AChannelThatIsSpreadOverLoopsIsSummed) {
  Period all;
  for (const char* local_favourite : {"a", "b", "c"}) {
    Period loop;
    loop.channels.add(local_favourite, {.writes = 20});
    loop.channels.add("spread", {.reads = 10, .store_reads = 1});
    all += loop;
  }

  const HotChannel hottest = hottest_channels(all, 1).front();
  EXPECT_EQ(hottest.name, "spread");
  EXPECT_EQ(hottest.tally.store_reads, 3);
  EXPECT_DOUBLE_EQ(hottest.share, 30.0 / 90);
}

}  // namespace
}  // namespace levee::activity
