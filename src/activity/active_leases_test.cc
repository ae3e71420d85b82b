#include "activity/active_leases.h"

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"

namespace levee::activity {
namespace {

using namespace std::chrono_literals;

constexpr Time kStart = ManualClock::kStart;

TEST(LeaseLedger, ALeaseIsChargedAsTimePassesAndOnlyOnce) {
  LeaseLedger ledger;
  HeavyHitters<AccountTally> accounts;
  ledger.open("token", "acme", kStart, kStart + 30s);

  EXPECT_EQ(ledger.charge(kStart + 2s, accounts), 1);
  EXPECT_EQ(accounts.total().worker_time, 2s);

  const LeaseLedger::Ended ended = ledger.close("token", kStart + 3s).value();
  EXPECT_EQ(ended.account, "acme");
  EXPECT_EQ(ended.held, 3s);
  EXPECT_EQ(ended.uncharged, 1s);
  EXPECT_FALSE(ledger.close("token", kStart + 4s));
}

TEST(LeaseLedger, AnAbandonedLeaseIsChargedUntilItExpires) {
  LeaseLedger ledger;
  HeavyHitters<AccountTally> accounts;
  ledger.open("token", "acme", kStart, kStart + 5s);
  ledger.extend("token", kStart + 8s);

  EXPECT_EQ(ledger.charge(kStart + 1min, accounts), 0);
  EXPECT_EQ(accounts.total().worker_time, 8s);
}

TEST(LeaseLedger, ItsSizeIsBounded) {
  LeaseLedger ledger;
  HeavyHitters<AccountTally> accounts;
  for (std::size_t number = 0; number < 2 * LeaseLedger::kCapacity; ++number) {
    ledger.open(std::to_string(number), "acme", kStart, kStart + 1h);
  }

  EXPECT_EQ(ledger.charge(kStart, accounts), LeaseLedger::kCapacity);
}

}  // namespace
}  // namespace levee::activity
