#include "api/admission/write_rate.h"

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"

namespace levee::api {
namespace {

class UserWrites : public ::testing::Test {
 protected:
  static constexpr std::int64_t kPerSecond = 10;
  static constexpr std::int64_t kBurst = 30;

  // Writes until it is refused, and returns how many writes were allowed.
  std::int64_t drain(const Principal& principal) {
    std::int64_t count = 0;
    while (rate_.charge(principal, 1)) {
      ++count;
    }
    return count;
  }

  const Principal ann_{.account = "acme", .user = "ann"};
  ManualClock clock_;
  WriteRate rate_{{.per_second = kPerSecond, .burst = kBurst}, clock_};
};

TEST_F(UserWrites, ABurstIsFollowedByTheRate) {
  EXPECT_EQ(drain(ann_), kBurst);

  clock_.advance(std::chrono::seconds(1));
  EXPECT_EQ(drain(ann_), kPerSecond);

  clock_.advance(std::chrono::hours(1));
  EXPECT_EQ(drain(ann_), kBurst);
}

TEST_F(UserWrites, EachUserOfEachAccountHasABucket) {
  drain(ann_);
  EXPECT_EQ(drain({.account = "acme", .user = "bob"}), kBurst);
  EXPECT_EQ(drain({.account = "globex", .user = "ann"}), kBurst);
}

TEST_F(UserWrites, ARefusedBatchTakesNothing) {
  EXPECT_THAT(rate_.charge(ann_, kBurst + 1), FailsWith(Code::kInvalidArgument, "at most 30"));
  ASSERT_TRUE(rate_.charge(ann_, kBurst - 1));
  EXPECT_THAT(rate_.charge(ann_, 2), FailsWith(Code::kResourceExhausted, "10 times a second"));
  EXPECT_EQ(drain(ann_), 1);
}

TEST_F(UserWrites, ACrowdDoesNotRefillABucket) {
  drain(ann_);
  for (int user = 0; user < 5000; ++user) {
    ASSERT_TRUE(rate_.charge({.user = std::to_string(user)}, 1));
  }
  EXPECT_EQ(drain(ann_), 0);
}

TEST_F(UserWrites, AClockThatStepsBackLocksNobodyOut) {
  drain(ann_);
  clock_.step(-std::chrono::hours(1));
  drain(ann_);

  clock_.advance(std::chrono::seconds(1));
  EXPECT_EQ(drain(ann_), kPerSecond);
}

}  // namespace
}  // namespace levee::api
