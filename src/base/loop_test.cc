#include "base/loop.h"

#include "base/testing/support.h"

namespace levee {
namespace {

Task<Result<int>> half_of(int number) {
  co_await yield();
  if (number % 2 != 0) {
    co_return invalid("{} is odd", number);
  }
  co_return number / 2;
}

Task<Result<int>> quarter_on(Loop& loop, int number) {
  const int half = LEVEE_CO_TRY(co_await run_on(loop, half_of(number)));
  co_return co_await half_of(half);
}

TEST(Tasks, ResultsAndErrorsCrossLoops) {
  Loops loops(2);
  std::vector<Task<Result<int>>> tasks;
  tasks.push_back(quarter_on(loops.at(1), 12));
  tasks.push_back(quarter_on(loops.at(1), 7));

  const auto results = block_on(loops.at(0), run_all(std::move(tasks)));
  EXPECT_EQ(must(results[0]), 3);
  EXPECT_THAT(results[1], FailsWith(Code::kInvalidArgument, "7 is odd"));
}

}  // namespace
}  // namespace levee
