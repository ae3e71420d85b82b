#include "engines/rocksdb/check/recount.h"

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "engines/rocksdb/messages/message_reader.h"
#include "engines/rocksdb/side_format.h"
#include "engines/rocksdb/testing/raw_records.h"
#include "messages/spaces.h"

namespace levee::rocks {
namespace {

using messages::MessageId;
using messages::SummaryRecord;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Message 1 has the replies 2 and 3, and reactions with two emojis.
class Recounts : public ::testing::Test {
 protected:
  void SetUp() override {
    put(reply_key("c", parent_, MessageId{2}), "");
    put(reply_key("c", parent_, MessageId{3}), "");
    put(reply_key("c", parent_, MessageId{4}), std::nullopt);
    put(reaction_key("c", parent_, "a", "u1"), "");
    put(reaction_key("c", parent_, "a", "u2"), "");
    put(reaction_key("c", parent_, "b", "u1"), "");
    put(reaction_key("c", parent_, "removed", "u1"), std::nullopt);
  }

  void put(const messages::SideKey& key, std::optional<std::string> value) {
    const messages::SideRecord record = {key, messages::Version{9}, std::move(value)};
    must(put_value(*database_, side_key(key), encode_side_value(record), Table::kState));
  }

  void put_summary(const SummaryRecord& summary) {
    put(summary_key("c", parent_), encode_summary(summary));
    must(put_value(*database_, summary_flag_key("c"), "", Table::kState));
  }

  std::vector<std::string> problems() {
    std::vector<std::string> found;
    const ProblemCallback report = [&](std::string each) { found.push_back(std::move(each)); };
    verify_message_records(*database_, report);
    verify_summaries(*database_, report);
    return found;
  }

  SummaryRecord repaired() {
    must(repair_summaries(*database_, [](const std::string& /*problem*/) {}));
    EXPECT_THAT(problems(), IsEmpty());

    const auto record = MessageReader(*database_, {}).side_record(summary_key("c", parent_));
    return messages::decode_summary(record.value().value.value()).value();
  }

  const MessageId parent_{1};
  const SummaryRecord right_ = {2, MessageId{3}, MessageId{2}, {{"a", 2}, {"b", 1}}};

  const ManualClock clock_;
  const TemporaryFolder folder_;
  const std::shared_ptr<Database> database_ = must(Database::open(folder_.path(), clock_));
};

TEST_F(Recounts, ALostSummaryIsBuiltFromItsLists) {
  EXPECT_THAT(problems(), ::testing::SizeIs(3));
  EXPECT_EQ(repaired(), right_);
}

TEST_F(Recounts, WrongCountsAreCorrectedAndWhatNoListHoldsIsKept) {
  const auto pinned = SummaryRecord::PinState::kPinned;
  put_summary({3, MessageId{4}, MessageId{2}, {{"removed", 1}, {"b", 5, 7}, {"a", 2}}, pinned});

  EXPECT_THAT(problems(), ElementsAre(HasSubstr("message 1 of channel 'c'")));
  EXPECT_EQ(repaired(),
            (SummaryRecord{2, MessageId{3}, MessageId{2}, {{"b", 1, 7}, {"a", 2}}, pinned}));
}

TEST_F(Recounts, ALostFlagIsWrittenAgain) {
  put(summary_key("c", parent_), encode_summary(right_));

  EXPECT_THAT(problems(), ElementsAre(HasSubstr("lacks the flag")));
  EXPECT_EQ(repaired(), right_);
}

TEST_F(Recounts, AWriteThatIsHalfMadeIsNoProblem) {
  put(messages::redo_key("c"), "the write");
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Recounts, ASideRecordThatCannotBeDecodedIsReportedOnce) {
  put_summary(right_);
  put(messages::member_key("c", "u1"), "junk");
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("damaged record")));
}

}  // namespace
}  // namespace levee::rocks
