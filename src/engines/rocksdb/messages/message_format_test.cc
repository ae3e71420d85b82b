#include "engines/rocksdb/messages/message_format.h"

#include <limits>

#include <absl/strings/escaping.h>
#include <gtest/gtest.h>

#include "base/bytes.h"
#include "engines/rocksdb/side_format.h"

namespace levee::rocks {
namespace {

std::optional<messages::Row> decode_row_edited_at(std::int64_t unix_ms) {
  constexpr std::uint8_t kOnlyEditedAt = 2;
  ByteWriter value;
  value.byte(0).byte(kOnlyEditedAt).signed_varint(unix_ms).sized("u1").raw("hello");
  return decode_row(row_key("general", messages::Snowflake{1}), value.view());
}

std::optional<messages::Row> decode_row_with_fields(std::string_view fields) {
  ByteWriter value;
  value.byte(0).raw(fields).sized("u1").raw("hello");
  return decode_row(row_key("general", messages::Snowflake{1}), value.view());
}

// Users' stores hold these bytes, so a change to them needs an upgrade step.
TEST(MessageFormat, KeysAndValuesKeepTheirBytes) {
  using messages::Snowflake;
  const auto hex = [](const std::string& bytes) { return absl::BytesToHexString(bytes); };
  const std::string one = "8000000000000001";
  const std::string two = "8000000000000002";

  EXPECT_EQ(hex(row_key("c", Snowflake{1})), "63007ffffffffffffffe");
  EXPECT_EQ(hex(change_key("c", Snowflake{2})), "6300" + two);
  EXPECT_EQ(hex(nonce_key("c", {"a", "n"})), "630061006e");
  EXPECT_EQ(hex(encode_change({Snowflake{2}, messages::ChangeRecord::Kind::kPurged, Snowflake{1}})),
            "03" + one);

  messages::Row row{.message = {Snowflake{1}, Snowflake{1}, "a", "hi"}};
  EXPECT_EQ(hex(encode_row(row)), "000001616869");

  row.message.version = Snowflake{2};
  row.message.metadata = "{}";
  row.message.reply_to = Snowflake{1};
  row.message.edited_at = Time(std::chrono::milliseconds(3));
  row.origin = messages::Fingerprint{2};
  EXPECT_EQ(hex(encode_row(row)), "01" + two + "0f" + two + "06" + one + "027b7d01616869");

  const messages::Row marker{.message = {Snowflake{1}, Snowflake{2}}, .deleted = true};
  EXPECT_EQ(hex(encode_row(marker)), "02" + two + "0000");
}

TEST(MessageFormat, MentionsAndSideKeysKeepTheirBytes) {
  using messages::Snowflake;
  const auto hex = [](const std::string& bytes) { return absl::BytesToHexString(bytes); };

  messages::Row row{.message = {Snowflake{1}, Snowflake{1}, "a", "hi"}};
  row.message.mentions = {"b", "cd"};
  EXPECT_EQ(hex(encode_row(row)),
            "0010"
            "020162026364"
            "01616869");

  const messages::SideKey key = {{messages::Space::kReactions, "c", "g"}, "k"};
  EXPECT_EQ(hex(side_key(key)),
            "736964652e"
            "03"
            "6300"
            "0167"
            "6b");
  EXPECT_EQ(decode_side_key(side_key(key)), key);
  EXPECT_EQ(hex(summary_flag_key("c")),
            "736964652e"
            "00"
            "6300");
}

TEST(MessageFormat, ARowWithAnUnknownFlagIsRefused) {
  constexpr int kKnownFlags = 5;
  EXPECT_TRUE(decode_row_with_fields(ByteWriter().varint(0).take()));

  for (int bit = kKnownFlags; bit < 64; ++bit) {
    EXPECT_FALSE(decode_row_with_fields(ByteWriter().varint(std::uint64_t{1} << bit).take()))
        << "bit " << bit;
  }

  const std::string only_bit_64 = std::string(9, '\x80') + '\x02';
  EXPECT_FALSE(decode_row_with_fields(only_bit_64));
}

TEST(MessageFormat, ARowWhoseFlagsArePaddedIsRefused) {
  EXPECT_FALSE(decode_row_with_fields(ByteWriter().byte(0x80).byte(0).take()));
}

TEST(MessageFormat, KeepsTheFirstAndLastEditTimesThatCanBeSent) {
  for (const char* text : {"0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999Z"}) {
    const Time time = parse_time("edited_timestamp", text).value();
    EXPECT_EQ(decode_row_edited_at(to_unix_ms(time)).value().message.edited_at, time);
  }
}

TEST(MessageFormat, ARowWithAnImpossibleEditTimeIsDamaged) {
  EXPECT_FALSE(decode_row_edited_at(std::numeric_limits<std::int64_t>::min()));
  EXPECT_FALSE(decode_row_edited_at(std::numeric_limits<std::int64_t>::max()));
}

}  // namespace
}  // namespace levee::rocks
