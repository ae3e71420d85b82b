#include "base/time.h"

#include "base/testing/support.h"

namespace levee {
namespace {

TEST(Times, ReadsTheSpellingsOfOneInstant) {
  for (const char* text : {"2004-12-25T09:14:00.25Z", "2004-12-25 09:14:00.250999+00",
                           "2004-12-25t11:14:00.250+02:00", "2004-12-25T04:14:00.250-0500"}) {
    EXPECT_EQ(format_time(must(parse_time("at", text))), "2004-12-25T09:14:00.250Z") << text;
  }
  EXPECT_EQ(format_time(from_unix_ms(-1)), "1969-12-31T23:59:59.999Z");
}

TEST(Times, RefusesWhatIsAmbiguousOrImpossible) {
  EXPECT_THAT(parse_time("at", "2004-12-25T09:14:00"),
              FailsWith(Code::kInvalidArgument, "no time zone"));
  for (const char* text : {"", "infinite-future", "2023-02-30T00:00:00Z", "25/12/2004"}) {
    EXPECT_THAT(parse_time("at", text), FailsWith(Code::kInvalidArgument, "RFC 3339")) << text;
  }
}

}  // namespace
}  // namespace levee
