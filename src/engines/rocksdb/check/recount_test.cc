#include "engines/rocksdb/check/recount.h"

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "engines/rocksdb/messages/message_format.h"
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

  void put(const messages::SideKey& key, std::optional<std::string> value, int version = 9) {
    const messages::SideRecord record = {key, messages::Version{version}, std::move(value)};
    must(put_value(*database_, side_key(key), encode_side_value(record), Table::kState));
  }

  void put_summary(const SummaryRecord& summary) {
    put(summary_key("c", parent_), encode_summary(summary));
    must(put_value(*database_, summary_flag_key("c"), "", Table::kState));
  }

  void put_pins() {
    put(messages::pins_key("c"), messages::encode_pins({{parent_, messages::Version{9}}}));
  }

  std::optional<std::string> value_of(const messages::SideKey& key) {
    return MessageReader(*database_, {}).side_record(key).value().value;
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
  put_pins();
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

TEST_F(Recounts, AMessageInThePinsIsPinned) {
  put_summary(right_);
  put_pins();

  EXPECT_THAT(problems(), ElementsAre(HasSubstr("whether it is pinned")));
  EXPECT_EQ(repaired().pin, SummaryRecord::PinState::kPinned);
}

TEST_F(Recounts, AMessageThatThePinsLackIsUnpinnedUnlessItIsPurged) {
  SummaryRecord pinned = right_;
  pinned.pin = SummaryRecord::PinState::kPinned;
  put_summary(pinned);

  EXPECT_THAT(problems(), ElementsAre(HasSubstr("whether it is pinned")));
  EXPECT_EQ(repaired().pin, SummaryRecord::PinState::kUnpinned);

  put_summary(pinned);
  must(put_value(*database_, channel_key("c"), messages::encode_id(MessageId{2}), Table::kPurges));
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Recounts, WhatASweepHasLeftOfAPurgedMessageIsNoProblem) {
  put_pins();
  EXPECT_THAT(problems(), ::testing::Not(IsEmpty()));

  must(put_value(*database_, channel_key("c"), messages::encode_id(MessageId{4}), Table::kPurges));
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Recounts, WhatASweepHasLeftOfADeletedMessageIsNoProblem) {
  put_summary({2, MessageId{3}, MessageId{2}, {{"a", 9}, {"dropped", 1}}});
  messages::Row row{.message = {.id = parent_, .version = parent_, .author_id = "u1"}};
  must(put_value(*database_, row_key("c", parent_), encode_row(row), Table::kMessages));
  EXPECT_THAT(problems(), ::testing::Not(IsEmpty()));

  row = row.deleted_at(messages::Version{9});
  must(put_value(*database_, row_key("c", parent_), encode_row(row), Table::kMessages));
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Recounts, TheNewerOfAMembersRecordsDecides) {
  const std::string unread = messages::encode_id(messages::kBeforeAll);
  put_summary(right_);
  put(messages::member_key("c", "u1"), "");
  put(messages::membership_key("u2", "c"), unread);
  put(messages::membership_key("left", "c"), unread);
  put(messages::member_key("c", "left"), std::nullopt, 10);

  EXPECT_THAT(problems(), ::testing::SizeIs(3));
  repaired();
  EXPECT_EQ(value_of(messages::membership_key("u1", "c")), unread);
  EXPECT_EQ(value_of(messages::member_key("c", "u2")), "");
  EXPECT_EQ(value_of(messages::membership_key("left", "c")), std::nullopt);
}

TEST_F(Recounts, AChannelWithUnsettledJobsIsUnfinished) {
  const auto put_entry = [&](messages::Version version) {
    put(messages::outbox_key("c", version),
        messages::encode_outbox_entry({.version = version, .ids = {parent_}, .jobs = "jobs"}));
  };
  put_summary(right_);
  put(messages::outbox_start_key("c"), messages::encode_id(messages::Version{5}));
  put_entry(messages::Version{4});
  EXPECT_THAT(problems(), IsEmpty());

  put_entry(messages::Version{5});
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("jobs in its outbox")));
  repaired();
  EXPECT_EQ(value_of(messages::unfinished_key("c")), "");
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
