#include "wire/activity_merge.h"

#include <google/protobuf/text_format.h>

#include "base/testing/support.h"

namespace levee::wire {
namespace {

v1::GetActivityResponse merged_activity(const std::string& one, const std::string& other) {
  v1::GetActivityResponse sum;
  v1::GetActivityResponse more;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(one, &sum));
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(other, &more));
  merge_activity(sum, more);
  return sum;
}

TEST(MergedActivity, RanksANameByItsSumOverTheNodes) {
  const v1::GetActivityResponse sum = merged_activity(
      R"(total { messages { reads: 70 } read_latency { p50_ms: 1 p99_ms: 9 } }
         channels { id: "local" rates { reads: 40 } }
         channels { id: "spread" rates { reads: 30 } }
         accounts { id: "a" rates { leased: 3 mean_wait_ms: 10 } })",
      R"(total { messages { writes: 30 } read_latency { p50_ms: 2 p99_ms: 3 } }
         channels { id: "spread" rates { writes: 30 } }
         accounts { id: "a" rates { leased: 1 mean_wait_ms: 50 } })");

  ASSERT_EQ(sum.channels_size(), 2);
  EXPECT_EQ(sum.channels(0).id(), "spread");
  EXPECT_DOUBLE_EQ(sum.channels(0).share(), 0.6);
  EXPECT_EQ(sum.accounts(0).rates().mean_wait_ms(), 20);
  EXPECT_EQ(sum.total().read_latency().p50_ms(), 2);
  EXPECT_EQ(sum.total().read_latency().p99_ms(), 9);
}

TEST(MergedActivity, PairsSamplesFromTheLatestAndJoinsOverlappingIncidents) {
  const v1::GetActivityResponse sum = merged_activity(
      R"(samples { errors: 1 }
         incidents { channel: "c" began_at { seconds: 10 } last_seen_at { seconds: 20 } })",
      R"(samples { errors: 10 } samples { errors: 20 }
         incidents { channel: "c" began_at { seconds: 15 } last_seen_at { seconds: 30 } }
         incidents { channel: "c" began_at { seconds: 1 } last_seen_at { seconds: 2 } })");

  ASSERT_EQ(sum.samples_size(), 2);
  EXPECT_EQ(sum.samples(0).errors(), 10);
  EXPECT_EQ(sum.samples(1).errors(), 21);

  ASSERT_EQ(sum.incidents_size(), 2);
  EXPECT_EQ(sum.incidents(0).began_at().seconds(), 10);
  EXPECT_EQ(sum.incidents(0).last_seen_at().seconds(), 30);
}

}  // namespace
}  // namespace levee::wire
