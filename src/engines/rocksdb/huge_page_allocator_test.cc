#include "engines/rocksdb/huge_page_allocator.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/testing/support.h"

namespace levee::rocks {
namespace {

// The kernel's flags of the mapping that holds the address.
std::string mapping_flags_at(const void* address) {
  const auto wanted = reinterpret_cast<std::uintptr_t>(address);
  std::ifstream mappings("/proc/self/smaps");

  bool is_inside = false;
  for (std::string line; std::getline(mappings, line);) {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    if (std::istringstream(line) >> std::hex >> begin >> dash >> end && dash == '-') {
      is_inside = begin <= wanted && wanted < end;
    } else if (is_inside && line.starts_with("VmFlags:")) {
      return line;
    }
  }
  return "";
}

TEST(HugePageAllocator, AsksForHugePagesOnlyInItsNewestRegion) {
  const std::shared_ptr<rocksdb::MemoryAllocator> allocator = huge_page_allocator();
  if (!allocator || !std::filesystem::exists("/sys/kernel/mm/transparent_hugepage")) {
    GTEST_SKIP() << "needs jemalloc, and a kernel with transparent huge pages";
  }

  // Each is larger than any region that earlier tests may have left. Neither is ever touched.
  constexpr std::size_t kBlockBytes = std::size_t{1} << 30;
  void* const older = allocator->Allocate(kBlockBytes);
  EXPECT_THAT(mapping_flags_at(older), ::testing::HasSubstr(" hg"));

  void* const newer = allocator->Allocate(kBlockBytes);
  EXPECT_THAT(mapping_flags_at(newer), ::testing::HasSubstr(" hg"));
  EXPECT_THAT(mapping_flags_at(older), ::testing::HasSubstr(" nh"));
  EXPECT_GE(allocator->UsableSize(newer, kBlockBytes), kBlockBytes);

  allocator->Deallocate(older);
  allocator->Deallocate(newer);
}

}  // namespace
}  // namespace levee::rocks
