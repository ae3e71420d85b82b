#include "queue/commit/timer_queue.h"

#include <random>

#include <gmock/gmock.h>

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr Time kTimersDue = Time(1000s);

// Timers are told apart by their numbers.
TimerSummary timer_numbered(std::uint64_t number, std::vector<std::string> accounts,
                            std::size_t size = kBundleSize, Time at = kTimersDue) {
  return {.id = {at, number}, .size = size, .accounts = std::move(accounts)};
}

std::vector<std::uint64_t> fire_next(TimerQueue& queue, std::size_t count, Time now = kTimersDue) {
  std::vector<std::uint64_t> numbers;
  for (; count > 0; --count) {
    for (const TimerQueue::DueTimer& timer : queue.next_due(now, 1)) {
      numbers.push_back(timer.id.number);
      queue.erase(timer.id);
    }
  }
  return numbers;
}

TEST(TimerQueue, AccountsShareByHowMuchTheirTimersList) {
  TimerQueue queue(1000);
  for (std::uint64_t number = 0; number < 100; ++number) {
    queue.add(timer_numbered(number, {"large"}, 64));
    queue.add(timer_numbered(100 + number, {"small"}, 16));
  }

  EXPECT_EQ(std::ranges::count_if(fire_next(queue, 50), [](auto number) { return number < 100; }),
            10);
}

TEST(TimerQueue, ASmallTimerPassesTheBacklogsOfManyAccounts) {
  TimerQueue queue(10'000);
  for (std::uint64_t number = 0; number < 5000; ++number) {
    queue.add(timer_numbered(number, {std::to_string(number % 500)}));
  }

  for (std::uint64_t quiet = 5000; quiet < 5010; ++quiet) {
    fire_next(queue, 130);
    queue.add(timer_numbered(quiet, {"quiet"}, 1));
    EXPECT_THAT(fire_next(queue, 1), ElementsAre(quiet));
  }
}

TEST(TimerQueue, AStreamOfNewAccountsDoesNotStarveABacklog) {
  TimerQueue queue(1000);
  queue.add(timer_numbered(0, {"loud"}));

  std::uint64_t newcomer = 0;
  do {
    ++newcomer;
    queue.add(timer_numbered(newcomer, {std::to_string(newcomer)}, 1));
  } while (fire_next(queue, 1).at(0) != 0 && newcomer < 1000);
  EXPECT_LE(newcomer, 2 * kBundleSize);
}

TEST(TimerQueue, ASharedTimerGoesAsSoonAsItsQuietestAccountWould) {
  TimerQueue queue(1000);
  for (std::uint64_t number = 0; number < 100; ++number) {
    queue.add(timer_numbered(number, {"loud"}));
  }
  queue.add(timer_numbered(100, {"loud", "quiet", "loud"}));

  EXPECT_THAT(fire_next(queue, 2), ElementsAre(0, 100));
}

TEST(TimerQueue, NoTimerIsDueEarlyEvenIfTheClockStepsBack) {
  TimerQueue queue(10);
  queue.add(timer_numbered(1, {"a"}));
  EXPECT_EQ(queue.next_at(), kTimersDue);
  EXPECT_THAT(queue.next_due(kTimersDue - 1us, 1), IsEmpty());
  EXPECT_EQ(queue.next_due(kTimersDue, 1).size(), 1);
  EXPECT_THAT(queue.next_due(kTimersDue - 1us, 1), IsEmpty());

  EXPECT_THAT(fire_next(queue, 2), ElementsAre(1));
  EXPECT_EQ(queue.next_at(), kNever);
}

TEST(TimerQueue, AFullQueueDropsFromTheLongestBacklog) {
  TimerQueue queue(10);
  for (std::uint64_t number = 0; number < 100; ++number) {
    queue.add(timer_numbered(number, {"loud"}));
  }
  queue.add(timer_numbered(100, {"quiet"}));
  EXPECT_EQ(queue.size(), 10);

  EXPECT_THAT(fire_next(queue, 4), ElementsAre(0, 100, 1, 2));
  EXPECT_EQ(queue.refill_from(kTimersDue), std::nullopt);
  fire_next(queue, 1);
  EXPECT_EQ(queue.refill_from(kTimersDue), (TimerId{kTimersDue, 9}));
}

TEST(TimerQueue, EveryTimerFiresInItsSecondHoweverManyAreDropped) {
  constexpr std::size_t kCapacity = 8;
  constexpr int kSeconds = 10;

  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    TimerQueue queue(kCapacity);
    std::map<TimerId, TimerSummary> stored;
    for (int count = 0; count < 200; ++count) {
      const TimerSummary timer = timer_numbered(random(), {std::to_string(random() % (seed + 1))},
                                                1 + random() % 64, Time(random() % kSeconds * 1s));
      stored[timer.id] = timer;
      queue.add(timer);
    }

    for (Time now; now < Time(kSeconds * 1s); now += 1s) {
      for (int sweeps = 0; queue.next_at() <= now; ++sweeps) {
        ASSERT_LT(sweeps, 1000);
        if (const std::optional<TimerId> from = queue.refill_from(now)) {
          TimerPage page;
          auto timer = stored.lower_bound(*from);
          for (; timer != stored.end() && page.timers.size() < 3; ++timer) {
            page.timers.push_back(timer->second);
          }
          page.next = timer == stored.end() ? std::nullopt : std::optional(timer->first);
          queue.refill(page);
        }
        ASSERT_LE(queue.size(), kCapacity);

        for (const TimerQueue::DueTimer& timer : queue.next_due(now, kBundleSize)) {
          ASSERT_EQ(timer.id.at, now) << "seed " << seed;
          stored.erase(timer.id);
          queue.erase(timer.id);
        }
      }
    }
    EXPECT_EQ(stored.size(), 0) << "seed " << seed;
  }
}

}  // namespace
}  // namespace levee::queue
