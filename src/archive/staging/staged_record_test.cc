#include "archive/staging/staged_record.h"

#include "base/testing/support.h"

namespace levee::archive {
namespace {

using messages::MessageId;

constexpr Time kStagedTime = from_unix_ms(1'600'000'000'000);

StagedRecord staged_with(MessageId id, bool has_id) {
  return {{"c", {.message = {.id = id, .version = id}, .has_id = has_id}}};
}

TEST(StagedRecord, KeepsEveryFieldOfItsMessage) {
  StagedRecord full = staged_with(MessageId{-5}, /*has_id=*/true);
  full.import.match_by_text = true;
  full.import.message = {.id = MessageId{-5},
                         .version = MessageId{9},
                         .author_id = "a",
                         .content = "text",
                         .metadata = R"({"a":1})",
                         .reply_to = MessageId{0},
                         .edited_at = kStagedTime,
                         .mentions = {"b", "c"}};

  for (const StagedRecord& staged :
       {full, staged_with(messages::first_id_at(kStagedTime), /*has_id=*/false)}) {
    const StagedRecord decoded = StagedRecord::decode(staged.encode());
    EXPECT_TRUE(decoded.import.message == staged.import.message);
    EXPECT_EQ(decoded.import.has_id, staged.import.has_id);
    EXPECT_EQ(decoded.import.match_by_text, staged.import.match_by_text);
  }
}

TEST(StagedRecord, WithoutAnIdSortsLastInItsMillisecond) {
  const MessageId last = messages::last_id_at(kStagedTime);
  const std::string without_id = staged_with(messages::first_id_at(kStagedTime), false).encode();

  EXPECT_LT(staged_with(last, true).encode(), without_id);
  EXPECT_GT(staged_with(successor(last), true).encode(), without_id);
}

}  // namespace
}  // namespace levee::archive
