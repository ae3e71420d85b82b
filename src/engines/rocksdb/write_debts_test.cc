#include "engines/rocksdb/write_debts.h"

#include <map>

#include <gmock/gmock.h>

namespace levee::rocks {
namespace {

class Debts : public ::testing::Test {
 protected:
  static constexpr std::size_t kLarge = 2 * WriteDebts::kAllowedBytes;

  // Returns whether it started at once.
  bool write(const std::string& account, std::size_t bytes) {
    Callback start = debts_.add(Tenant::of_account(account).id(), bytes,
                                [=, this] { written_[account] += bytes; });
    if (start) {
      start();
    }
    return start != nullptr;
  }

  static void start_all(std::vector<Callback> writes) {
    for (Callback& start : writes) {
      start();
    }
  }

  WriteDebts debts_;
  std::map<std::string, std::size_t> written_;
};

TEST_F(Debts, AFloodGetsWhatIsRepaidAndAQuietTenantNeverWaits) {
  for (int index = 0; index < 1000; ++index) {
    write("flood", kLarge);
  }
  for (int tick = 0; tick < 1000; ++tick) {
    ASSERT_TRUE(write("quiet", 1000));
    start_all(debts_.repay(kLarge / 16));
  }

  EXPECT_GE(written_["flood"], 1000 * kLarge / 32);
  EXPECT_LE(written_["flood"], 1000 * kLarge / 16 + kLarge);
}

TEST_F(Debts, FloodsGetEqualBytes) {
  for (int index = 0; index < 1000; ++index) {
    write("large", kLarge);
    write("small", kLarge / 16);
  }
  for (int tick = 0; tick < 500; ++tick) {
    start_all(debts_.repay(kLarge / 8));
  }

  EXPECT_NEAR(written_["large"], written_["small"], kLarge);
}

TEST_F(Debts, EveryWriteStartsOnceTheCongestionEnds) {
  for (int index = 0; index < 10; ++index) {
    EXPECT_EQ(write("flood", kLarge), index == 0);
  }
  start_all(debts_.forgive_all());

  EXPECT_EQ(written_["flood"], 10 * kLarge);
  EXPECT_TRUE(write("flood", kLarge));
}

}  // namespace
}  // namespace levee::rocks
