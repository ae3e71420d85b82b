#include "messages/pages/page_cache.h"

#include "base/testing/support.h"

namespace levee::messages {
namespace {

TEST(PageCaches, DropTheLeastRecentlyUsedToStayWithinTheirBytes) {
  PageCache cache(25'000);
  const EncodedPage page = std::make_shared<std::string>(10'000, 'x');
  cache.insert("a", 1, page);
  cache.insert("b", 1, page);
  cache.find("a", 1);
  cache.insert("c", 1, page);

  EXPECT_LE(cache.size_bytes(), 25'000);
  EXPECT_EQ(cache.find("b", 1), nullptr);
  EXPECT_EQ(cache.find("a", 1), page);
  EXPECT_EQ(cache.find("a", 2), nullptr);
}

}  // namespace
}  // namespace levee::messages
