#include "messages/sequence.h"

#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;

TEST(Sequences, RiseAndKeepTheirNodeThroughAFullMillisecondAndAnotherNodesFloor) {
  const ManualClock clock;
  Sequence sequence(clock);

  Snowflake last = kBeforeAll;
  for (int count = 0; count < 10'000; ++count) {
    const Snowflake floor = count == 9000 ? last_id_at(clock.now() + 1s) : kBeforeAll;
    const Snowflake next = sequence.next(5, floor);
    ASSERT_GT(next, std::max(last, floor));
    ASSERT_EQ(node_of(next), 5);
    last = next;
  }
  EXPECT_EQ(time_of(last), clock.now() + 1001ms);
}

}  // namespace
}  // namespace levee::messages
