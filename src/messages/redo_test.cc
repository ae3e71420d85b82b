#include "messages/redo.h"

#include "base/testing/support.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

ChannelWrites writes_with_every_field() {
  const Row edited{
      .message = {.id = MessageId{-5},
                  .version = Version{7},
                  .author_id = "ann",
                  .content = "hello",
                  .metadata = "{}",
                  .reply_to = MessageId{-9},
                  .edited_at = from_unix_ms(1234),
                  .mentions = {"bob", "cy"}},
      .origin = Fingerprint{~std::uint64_t{0}},
  };
  return {
      .channel = "c",
      .rows = {edited, Row{.message = {.id = MessageId{3}}}.deleted_at(Version{8})},
      .changes = {{Version{9}, ChangeRecord::Kind::kUpdated, MessageId{-9}}},
      .purge_before = MessageId{-20},
      .side = {{reply_key("c", MessageId{-9}, MessageId{-5}), Version{10}, ""},
               {membership_key("ann", "c"), Version{10}}},
  };
}

TEST(RedoRecords, HoldTheWholeWrite) {
  const ChannelWrites writes = writes_with_every_field();
  const ChannelWrites decoded = decode_redo("c", encode_redo(writes)).value();

  EXPECT_EQ(decoded.channel, "c");
  EXPECT_TRUE(decoded.rows == writes.rows);
  EXPECT_TRUE(decoded.changes == writes.changes);
  EXPECT_TRUE(decoded.purge_before == writes.purge_before);
  EXPECT_TRUE(decoded.side == writes.side);
}

TEST(RedoRecords, KeepTheirStoredBytes) {
  using namespace std::string_literals;
  const auto id = [](char last) { return "\x80\0\0\0\0\0\0"s + last; };

  const ChannelWrites writes{
      .channel = "c",
      .rows = {{.message = {MessageId{1}, Version{2}, "u", "t"}}},
      .changes = {{Version{3}, ChangeRecord::Kind::kUpdated, MessageId{1}}},
      .side = {{member_key("c", "u"), Version{4}, ""}},
  };
  const std::string rows = "\1\0"s + id(1) + id(2) + "\1u\1t\0\0"s;
  const std::string changes = "\1"s + id(3) + "\4" + id(1);
  const std::string side = "\1\6\0\0\1u\x09"s + id(4) + "\0"s;
  EXPECT_EQ(encode_redo(writes), rows + changes + side);
}

TEST(RedoRecords, AreRefusedWhenCutShort) {
  ChannelWrites writes = writes_with_every_field();
  writes.purge_before.reset();

  const std::string bytes = encode_redo(writes);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(decode_redo("c", bytes.substr(0, size)).has_value()) << size;
  }
}

TEST(RedoRecords, HaveABoundedSize) {
  ChannelWrites writes = writes_with_every_field();
  writes.side[0].value = std::string(kMaxRedoBytes, 'x');
  EXPECT_THAT(steps_with_redo(std::move(writes), Version{11}),
              FailsWith(Code::kFailedPrecondition, "fewer messages"));
}

}  // namespace
}  // namespace levee::messages
