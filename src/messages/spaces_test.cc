#include "messages/spaces.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

namespace levee::messages {
namespace {

constexpr std::string_view kHexOfOne = "8000000000000001";
constexpr std::string_view kHexOfTwo = "8000000000000002";

// The space, its partitions and the scope, and then the group and the key in hex.
std::string spelled_out(const SideKey& key) {
  return fmt::format("{}x{} {} {}:{}", std::to_underlying(key.list.space),
                     partitions_of(key.list.space), key.list.scope,
                     absl::BytesToHexString(key.list.group), absl::BytesToHexString(key.key));
}

// Users' stores hold the bytes in these two tests, so a change to them needs an upgrade step.
TEST(Spaces, KeysKeepTheirBytes) {
  const Snowflake one{1};
  const Snowflake two{2};

  EXPECT_EQ(spelled_out(summary_key("c", one)), fmt::format("1x1 c 00:{}", kHexOfOne));
  EXPECT_EQ(spelled_out(summary_key("c", Snowflake{-1})), "1x1 c 01:7fffffffffffffff");
  EXPECT_EQ(spelled_out(summary_key("c", Snowflake{1LL << 50})), "1x1 c 02:8004000000000000");
  EXPECT_EQ(spelled_out(reply_key("c", one, two)),
            fmt::format("2x16 c {}:{}", kHexOfOne, kHexOfTwo));
  EXPECT_EQ(spelled_out(reaction_key("c", one, "e", "u")),
            fmt::format("3x16 c {}65:75", kHexOfOne));
  EXPECT_EQ(spelled_out(mention_key("c", "u", one)), fmt::format("4x16 c 75:{}", kHexOfOne));
  EXPECT_EQ(spelled_out(metadata_key("c")), "5x1 c :6d65746164617461");
  EXPECT_EQ(spelled_out(pins_key("c")), "5x1 c :70696e73");
  EXPECT_EQ(spelled_out(member_key("c", "u")), "6x16 c :75");
  EXPECT_EQ(spelled_out(membership_key("u", "c")), "7x16 u :63");
  EXPECT_EQ(spelled_out(redo_key("c")), "8x1 c :7265646f");
  EXPECT_EQ(spelled_out(outbox_start_key("c")), "8x1 c :6f7574626f78");
  EXPECT_EQ(spelled_out(replies_counted_key("c")), "8x1 c :7265706c696573");
  EXPECT_EQ(spelled_out(uncounted_replies_record().key),
            "8x1 * :756e636f756e7465645f7265706c696573");
  EXPECT_EQ(spelled_out(outbox_key("c", two)), fmt::format("9x1 c :{}", kHexOfTwo));
  EXPECT_EQ(spelled_out(unfinished_key("c")), "10x64 * :63");
  EXPECT_EQ(partitions_of(Space::kPolicies), 16);
}

TEST(Spaces, ValuesKeepTheirBytesAndAreReadBack) {
  const auto hex = [](const std::string& bytes) { return absl::BytesToHexString(bytes); };
  const Snowflake one{1};
  const Snowflake two{2};

  EXPECT_EQ(hex(encode_side_value({{}, one, "v"})), fmt::format("{}0076", kHexOfOne));
  EXPECT_EQ(hex(encode_side_value({{}, one, std::nullopt})), fmt::format("{}01", kHexOfOne));

  const SummaryRecord summary = {3, two, one, {{"e", 4, 5}}, SummaryRecord::PinState::kPinned};
  EXPECT_EQ(hex(encode_summary({})), "000000");
  EXPECT_EQ(hex(encode_summary(summary)), fmt::format("0103{}{}0101650405", kHexOfTwo, kHexOfOne));
  EXPECT_EQ(decode_summary(encode_summary(summary)), summary);

  const std::vector<PinRecord> pins = {{one, two}};
  EXPECT_EQ(hex(encode_pins(pins)), fmt::format("{}{}", kHexOfOne, kHexOfTwo));
  EXPECT_EQ(decode_pins(encode_pins(pins)), pins);

  const OutboxEntry entry = {two, {one}, true, "j"};
  EXPECT_EQ(hex(encode_outbox_entry(entry)), fmt::format("0101{}6a", kHexOfOne));
  EXPECT_EQ(decode_outbox_entry(encode_id(two), encode_outbox_entry(entry)), entry);
}

TEST(Spaces, AValueThatNoEncoderWroteIsNotWellFormed) {
  const Snowflake id{1};
  for (const SideKey& key :
       {summary_key("c", id), reply_key("c", id, id), reaction_key("c", id, "e", "u"),
        mention_key("c", "u", id), pins_key("c"), member_key("c", "u"), membership_key("u", "c"),
        outbox_start_key("c"), outbox_key("c", id), unfinished_key("c")}) {
    EXPECT_FALSE(is_well_formed({key, id, "junk"})) << spelled_out(key);
    EXPECT_TRUE(is_well_formed({key, id, std::nullopt})) << spelled_out(key);
  }
  EXPECT_FALSE(decode_side_value({}, encode_id(id)));
  EXPECT_FALSE(decode_side_value({}, encode_id(id) + "\1junk"));
}

}  // namespace
}  // namespace levee::messages
