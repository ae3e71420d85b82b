#include "engines/rocksdb/files/crc32c.h"

#include <random>

#include <boost/crc.hpp>
#include <gmock/gmock.h>

namespace levee::rocks {
namespace {

// A sum that differed from RocksDB's own would make every existing store look damaged.
TEST(Crc32c, IsCastagnolisSumAtAnyLengthAndAlignmentAndInParts) {
  using Castagnoli = boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true>;
  EXPECT_EQ(extend_crc32c(0, "123456789", 9), 0xe3069283);

  std::mt19937 random(6);
  std::string noise(40'000, '\0');
  std::ranges::generate(noise, [&] { return static_cast<char>(random()); });

  for (std::size_t size = 0; size < noise.size(); size += 1 + size / 50) {
    const char* const start = noise.data() + random() % (noise.size() - size);
    const std::size_t first_part = random() % (size + 1);

    Castagnoli expected;
    expected.process_bytes(start, size);

    const std::uint32_t so_far = extend_crc32c(0, start, first_part);
    ASSERT_EQ(extend_crc32c(so_far, start + first_part, size - first_part), expected.checksum());
  }
}

}  // namespace
}  // namespace levee::rocks
