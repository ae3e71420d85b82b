#include "activity/active_leases.h"

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"

namespace levee::activity {
namespace {

using namespace std::chrono_literals;

constexpr Time kStart = ManualClock::kStart;

TEST(ActiveLeases, ALeaseIsChargedAsTimePassesAndOnlyOnce) {
  ActiveLeases leases;
  HeavyHitters<AccountTally> accounts;
  leases.open("token", "acme", kStart, kStart + 30s);

  EXPECT_EQ(leases.charge(kStart + 2s, accounts), 1);
  EXPECT_EQ(accounts.total().worker_time, 2s);

  const ActiveLeases::Ended ended = leases.close("token", kStart + 3s).value();
  EXPECT_EQ(ended.account, "acme");
  EXPECT_EQ(ended.held, 3s);
  EXPECT_EQ(ended.uncharged, 1s);
  EXPECT_FALSE(leases.close("token", kStart + 4s));
}

TEST(ActiveLeases, AnAbandonedLeaseIsChargedUntilItExpires) {
  ActiveLeases leases;
  HeavyHitters<AccountTally> accounts;
  leases.open("token", "acme", kStart, kStart + 5s);
  leases.extend("token", kStart + 8s);

  EXPECT_EQ(leases.charge(kStart + 1min, accounts), 0);
  EXPECT_EQ(accounts.total().worker_time, 8s);
}

TEST(ActiveLeases, ItsSizeIsBounded) {
  ActiveLeases leases;
  HeavyHitters<AccountTally> accounts;
  for (std::size_t number = 0; number < 2 * ActiveLeases::kCapacity; ++number) {
    leases.open(std::to_string(number), "acme", kStart, kStart + 1h);
  }

  EXPECT_EQ(leases.charge(kStart, accounts), ActiveLeases::kCapacity);
}

}  // namespace
}  // namespace levee::activity
