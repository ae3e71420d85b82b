#include "base/bytes.h"

#include <random>

#include "base/testing/support.h"

namespace levee {
namespace {

TEST(Bytes, KeysSortAsTheirPartsDoAndReadBack) {
  std::mt19937_64 random(1);
  const auto any_number = [&] { return static_cast<std::int64_t>(random()) >> (random() % 64); };

  for (int round = 0; round < 10'000; ++round) {
    const std::pair left(std::string(random() % 3, 'a'), any_number());
    const std::pair right(std::string(random() % 3, 'a'), any_number());
    const std::string left_key = ByteWriter().name(left.first).ascending(left.second).take();
    const std::string right_key = ByteWriter().name(right.first).ascending(right.second).take();
    ASSERT_EQ(left < right, left_key < right_key);

    const std::string value = ByteWriter().signed_varint(left.second).sized(left_key).take();
    ByteReader reader(value);
    ASSERT_EQ(reader.signed_varint(), left.second);
    ASSERT_EQ(reader.sized(), left_key);
    ASSERT_TRUE(reader.ok() && reader.at_end());
  }
}

TEST(Bytes, ReadingPastTheEndIsNoticed) {
  ByteReader reader("no terminator");
  EXPECT_EQ(reader.name(), "");
  EXPECT_FALSE(reader.ok());
}

}  // namespace
}  // namespace levee
