#include "archive/sorting/external_sorter.h"

#include <random>

#include "base/testing/support.h"

namespace levee::archive {
namespace {

TEST(ExternalSorter, GivesTheSameOrderHoweverLittleMemoryItHas) {
  std::mt19937 random(5);
  std::vector<std::string> records(3000);
  for (std::string& record : records) {
    record.resize(random() % 500 == 0 ? 3000 : random() % 6);
    std::ranges::generate(record, [&] { return static_cast<char>(random() % 3 * 100); });
    record.insert(0, random() % 4 * 7, '\0');  // So that some differ only far from their start.
  }

  for (const std::size_t memory_bytes : {1000, 20'000, 1'000'000}) {
    ExternalSorter sorter(memory_bytes);
    for (const std::string& record : records) {
      must(sorter.add(record));
    }

    std::vector<std::string> sorted;
    must(sorter.drain([&](std::string_view record) {
      sorted.emplace_back(record);
      return Result<>();
    }));

    const std::multiset<std::string> expected(records.begin(), records.end());
    EXPECT_TRUE(std::ranges::equal(sorted, expected)) << memory_bytes;
  }
}

}  // namespace
}  // namespace levee::archive
