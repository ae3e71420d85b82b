#include "base/coroutine.h"

#include <stdexcept>

#include "base/signal.h"
#include "base/testing/support.h"

namespace levee {
namespace {

Task<int> one(bool suspends) {
  if (suspends) {
    co_await yield();
  }
  co_return 1;
}

Task<int> count_ones(int count) {
  int sum = 0;
  for (int index = 0; index < count; ++index) {
    sum += co_await one(/*suspends=*/index == count / 2);
  }
  co_return sum;
}

TEST(Coroutines, TasksThatEndAtOnceDoNotGrowTheStack) {
  Loop loop;
  EXPECT_EQ(run_to_end(loop, count_ones(1'000'000)), 1'000'000);
}

Task<int> throw_after(Task<int> first) {
  co_await std::move(first);
  throw std::runtime_error("thrown");
}

TEST(Coroutines, AnExceptionPassesThroughTheAwaitersAndOutOfTheLoop) {
  for (const bool suspends : {false, true}) {
    Loop loop;
    EXPECT_THROW(run_to_end(loop, throw_after(one(suspends))), std::runtime_error);
  }
}

Task<> hold(std::shared_ptr<int> /*held*/, Task<> until) {
  co_await std::move(until);
}

Task<bool> frees_its_arguments_when_it_ends() {
  const auto held = std::make_shared<int>();
  Task<> holding = hold(held, yield());
  co_await std::move(holding);
  co_return held.use_count() == 1;
}

TEST(Coroutines, ATaskFreesItsArgumentsWhenItEnds) {
  Loop loop;
  EXPECT_TRUE(run_to_end(loop, frees_its_arguments_when_it_ends()));
}

TEST(Coroutines, TasksThatNothingCanResumeAreDestroyed) {
  const auto held = std::make_shared<int>();
  Loop loop;
  std::optional<Signal> signal(std::in_place);
  loop.spawn(hold(held, hold(held, signal->wait())));
  loop.run_until_idle();
  EXPECT_EQ(held.use_count(), 3);

  signal.reset();
  loop.run_until_idle();
  EXPECT_EQ(held.use_count(), 1);
}

TEST(Coroutines, ALoopDestroysTheTasksThatItNeverResumed) {
  const auto held = std::make_shared<int>();
  {
    Loop loop;
    bool has_started = false;
    loop.spawn(hold(held, yield()));
    loop.spawn(hold(held, continue_as(Tenant::of_account("acme").id())));
    loop.post([&] { has_started = true; });
    loop.run_until([&] { return has_started; });
    EXPECT_EQ(held.use_count(), 3);
  }
  EXPECT_EQ(held.use_count(), 1);
}

Task<> end_at_once() {
  co_return;
}

TEST(Coroutines, DoneIsNeverCalledInsideSpawn) {
  Loop loop;
  bool is_done = false;
  loop.post([&] {
    loop.spawn(end_at_once(), [&] { is_done = true; });
    EXPECT_FALSE(is_done);
  });
  loop.run_until_idle();
  EXPECT_TRUE(is_done);
}

}  // namespace
}  // namespace levee
