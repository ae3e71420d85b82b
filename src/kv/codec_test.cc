#include "kv/codec.h"

#include <gmock/gmock.h>

namespace levee::kv {
namespace {

// The same two records, before and after each has gained a field.
struct OldPart {
  std::string name;

  auto fields(this auto& self) { return std::tie(self.name); }
};

struct OldWhole {
  std::vector<OldPart> parts;
  std::int64_t size = 0;

  auto fields(this auto& self) { return std::tie(self.parts, self.size); }
};

struct NewPart {
  std::string name;
  double weight = 1.5;

  auto fields(this auto& self) { return std::tie(self.name, self.weight); }
  bool operator==(const NewPart&) const = default;
};

struct NewWhole {
  std::vector<NewPart> parts;
  std::int64_t size = 0;
  std::optional<std::string> note;

  auto fields(this auto& self) { return std::tie(self.parts, self.size, self.note); }
  bool operator==(const NewWhole&) const = default;
};

TEST(Codec, AFieldThatWasAddedLaterHasItsDefaultAtAnyDepth) {
  const std::string stored = encode(OldWhole{.parts = {{"a"}, {"b"}}, .size = 7});

  EXPECT_EQ(try_decode<NewWhole>(stored), (NewWhole{.parts = {{"a", 1.5}, {"b", 1.5}}, .size = 7}));
}

struct PartWithRareFields {
  std::string name;
  std::int64_t count = 0;
  std::optional<std::int64_t> limit;

  static constexpr std::size_t kCommonFields = 1;
  auto fields(this auto& self) { return std::tie(self.name, self.count, self.limit); }
  bool operator==(const PartWithRareFields&) const = default;
};

TEST(Codec, RareFieldsAreStoredOnlyUpToTheLastThatIsSet) {
  EXPECT_EQ(encode(PartWithRareFields{}), encode(OldPart{}));
  EXPECT_EQ(encode(PartWithRareFields{"a"}), encode(OldPart{"a"}));
  EXPECT_EQ(encode(PartWithRareFields{.count = 5}), std::string("\2\0\5", 3));

  const std::vector<PartWithRareFields> parts = {{"a"}, {.count = 5}, {.limit = 0}, {"b", 1, 2}};
  EXPECT_EQ(try_decode<std::vector<PartWithRareFields>>(encode(parts)), parts);
}

TEST(Codec, AValueWithFieldsThatTheRecordLacksIsRefused) {
  EXPECT_FALSE(try_decode<OldWhole>(encode(NewWhole{})));
  EXPECT_FALSE(try_decode<OldPart>(encode(NewPart{})));
}

TEST(Codec, AValueThatIsCutShortOrTooLongIsNotTakenForAnOlderOne) {
  const NewWhole whole{.parts = {{"a", 2}}, .size = 300, .note = "text"};
  const std::string stored = encode(whole);
  ASSERT_EQ(try_decode<NewWhole>(stored), whole);

  for (std::size_t size = 0; size < stored.size(); ++size) {
    EXPECT_FALSE(try_decode<NewWhole>(stored.substr(0, size))) << size;
  }
  EXPECT_FALSE(try_decode<NewWhole>(stored + '\0'));
  EXPECT_FALSE(try_decode<NewWhole>(std::string(1, '\0')));
}

TEST(Codec, AListTakesNoRoomForElementsThatTheValueLacks) {
  const std::string only_a_length = ByteWriter().varint(50'000).take();
  ByteReader reader(only_a_length);
  std::vector<NewPart> parts;
  read_field(reader, parts);

  EXPECT_FALSE(reader.ok());
  EXPECT_LE(parts.capacity(), 1);
}

}  // namespace
}  // namespace levee::kv
