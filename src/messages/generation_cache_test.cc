#include "messages/generation_cache.h"

#include "base/testing/support.h"

namespace levee::messages {
namespace {

TEST(GenerationCaches, DropTheLeastRecentlyUsedToStayWithinTheirBytes) {
  GenerationCache cache(25'000);
  const auto page = std::make_shared<const std::string>("page");
  cache.insert("a", 1, page, 10'000);
  cache.insert("b", 1, page, 10'000);
  cache.find<std::string>("a", 1);
  cache.insert("c", 1, page, 10'000);

  EXPECT_LE(cache.size_bytes(), 25'000);
  EXPECT_EQ(cache.find<std::string>("b", 1), nullptr);
  EXPECT_EQ(cache.find<std::string>("a", 1), page);
  EXPECT_EQ(cache.find<std::string>("a", 2), nullptr);
}

TEST(GenerationCaches, KeepTheLaterValueAndOtherwiseTheLarger) {
  GenerationCache cache(25'000);
  const auto insert = [&](std::uint64_t generation, int value, std::size_t bytes) {
    cache.insert("a", generation, std::make_shared<const int>(value), bytes);
    return *cache.find<int>("a", 0);
  };

  EXPECT_EQ(insert(2, 1, 100), 1);
  EXPECT_EQ(insert(2, 2, 200), 2);
  EXPECT_EQ(insert(2, 3, 100), 2);
  EXPECT_EQ(insert(1, 4, 300), 2);
  EXPECT_EQ(insert(3, 5, 100), 5);
}

}  // namespace
}  // namespace levee::messages
