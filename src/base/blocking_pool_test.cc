#include "base/blocking_pool.h"

#include <atomic>
#include <latch>

#include <gmock/gmock.h>

namespace levee {
namespace {

void post_as(BlockingPool& pool, std::string_view account, Callback work) {
  const TenantScope scope(Tenant::of_account(account).id());
  pool.post(std::move(work));
}

TEST(BlockingPool, AFloodLeavesThreadsForOthers) {
  std::atomic<int> started = 0;
  std::latch six_started(6);
  std::latch quiet_done(1);
  std::latch released(1);
  {
    BlockingPool pool(8);
    for (int index = 0; index < 100; ++index) {
      post_as(pool, "flood", [&] {
        if (++started <= 6) {
          six_started.count_down();
        }
        released.wait();
      });
    }
    six_started.wait();

    post_as(pool, "quiet", [&] { quiet_done.count_down(); });
    quiet_done.wait();
    EXPECT_EQ(started, 6);
    released.count_down();
  }
  EXPECT_EQ(started, 100);
}

TEST(BlockingPool, AQuietTenantWaitsForOnePieceOfAFlood) {
  std::latch released(1);
  std::vector<int> order;
  {
    BlockingPool pool(1);
    post_as(pool, "first", [&] { released.wait(); });
    for (int index = 0; index < 4; ++index) {
      post_as(pool, "flood", [&order, index] { order.push_back(index); });
    }
    post_as(pool, "quiet", [&] { order.push_back(-1); });
    released.count_down();
  }
  EXPECT_THAT(order, ::testing::ElementsAre(0, -1, 1, 2, 3));
}

}  // namespace
}  // namespace levee
