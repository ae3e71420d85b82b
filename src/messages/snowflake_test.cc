#include "messages/snowflake.h"

#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

TEST(Snowflakes, MatchDiscordsLayoutAndGoOnBelowZero) {
  EXPECT_EQ(format_time(time_of(MessageId{175928847299117063})), "2016-04-30T11:18:25.796Z");
  EXPECT_EQ(format_time(time_of(MessageId{-1})), "2014-12-31T23:59:59.999Z");
  EXPECT_EQ(first_id_at(time_of(MessageId{-1})), MessageId{-(1 << 22)});
}

}  // namespace
}  // namespace levee::messages
