#include "base/text.h"

#include "base/testing/support.h"

namespace levee {
namespace {

TEST(Text, NamesAreShortCleanUtf8) {
  EXPECT_TRUE(check_name("name", "général / 雑談"));
  EXPECT_TRUE(check_name("name", std::string(256, 'x')));
  EXPECT_THAT(check_name("name", std::string(257, 'x')), FailsWith(Code::kInvalidArgument, "256"));
  EXPECT_THAT(check_name("name", "a\u0085"), FailsWith(Code::kInvalidArgument, "control"));
  EXPECT_THAT(check_name("name", "a\xff"), FailsWith(Code::kInvalidArgument, "UTF-8"));
}

TEST(Text, PrintableTextCannotDriveATerminal) {
  EXPECT_EQ(printable("é\x1b[2J\n\xff\u009b"), "é\\x1b[2J\\n\\xff\\xc2\\x9b");
}

}  // namespace
}  // namespace levee
