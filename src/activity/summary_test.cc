#include "activity/summary.h"

#include "base/testing/support.h"

namespace levee::activity {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::Field;

TEST(HotAccounts, HoldingTheWorkersCountsAsMuchAsFlooding) {
  Period period;
  period.accounts.add("floods", {.enqueued = 700});
  period.accounts.add("busy", {.enqueued = 299, .worker_time = 1s});
  period.accounts.add("slow", {.leased = 1, .worker_time = 9s});

  const auto named = [](const char* name) { return Field(&HotAccount::name, name); };
  EXPECT_THAT(hottest_accounts(period, 2), ElementsAre(named("slow"), named("floods")));
}

}  // namespace
}  // namespace levee::activity
