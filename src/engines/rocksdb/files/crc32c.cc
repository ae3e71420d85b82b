#include "engines/rocksdb/files/crc32c.h"

#include <utility>

#include <isa-l/crc.h>

#include "base/result.h"

namespace levee::rocks {

std::uint32_t extend_crc32c(std::uint32_t crc, const char* bytes, std::size_t size) {
  LEVEE_CHECK(std::in_range<int>(size));

  auto* const unchanged = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes));
  return ~crc32_iscsi(unchanged, static_cast<int>(size), ~crc);
}

}  // namespace levee::rocks
