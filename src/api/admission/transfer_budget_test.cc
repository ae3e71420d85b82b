#include "api/admission/transfer_budget.h"

#include <gmock/gmock.h>

#include "base/testing/manual_clock.h"

namespace levee::api {
namespace {

constexpr std::size_t kMebibyte = 1 << 20;

// Of the budget's 8 MiB, large transfers may use 7.
class TransferBudgetTest : public testing::Test {
 protected:
  Transfer& begin() {
    return all_.emplace_back(budget_, [this, index = all_.size()] { notified_.push_back(index); });
  }

  ManualClock clock_;
  Counter dropped_;
  TransferBudget budget_{8 * kMebibyte, clock_, dropped_};
  std::deque<Transfer> all_;
  std::vector<std::size_t> notified_;
};

TEST_F(TransferBudgetTest, ANewLargeTransferIsRefusedUntilTheOldOneIsSlow) {
  EXPECT_TRUE(begin().grow_to(4 * kMebibyte));
  EXPECT_FALSE(begin().grow_to(4 * kMebibyte));
  EXPECT_THAT(notified_, testing::IsEmpty());

  clock_.advance(TransferBudget::kSlow);
  EXPECT_TRUE(begin().grow_to(4 * kMebibyte));
  EXPECT_THAT(notified_, testing::ElementsAre(0));
}

TEST_F(TransferBudgetTest, ASmallerRequestDisplacesTheNewestLargeOne) {
  EXPECT_TRUE(begin().grow_to(3 * kMebibyte));
  EXPECT_TRUE(begin().grow_to(4 * kMebibyte));
  EXPECT_TRUE(begin().grow_to(kMebibyte));
  EXPECT_THAT(notified_, testing::ElementsAre(1));
}

TEST_F(TransferBudgetTest, AReplyCountsOnceHoweverManyReadIt) {
  const Reply page = std::make_shared<std::string>(3 * kMebibyte, 'x');
  for (int reader = 0; reader < 1000; ++reader) {
    begin().send(page, 0, /*may_refuse=*/true);
  }
  EXPECT_EQ(dropped_.Value(), 0);
}

TEST_F(TransferBudgetTest, AStalledTransferIsDroppedEvenWithinTheBudget) {
  begin().grow_to(1);
  begin().complete();
  clock_.advance(TransferBudget::kStalled);
  begin().grow_to(1);

  budget_.drop_stalled();
  EXPECT_THAT(notified_, testing::ElementsAre(0));
}

}  // namespace
}  // namespace levee::api
