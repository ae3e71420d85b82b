#include "wire/text_buffer.h"

#include <boost/json/serialize.hpp>

#include "base/testing/support.h"

namespace levee::wire {
namespace {

TEST(TextBuffer, WritesAnyByteInAnyPlaceAsBoostJsonDoes) {
  for (std::size_t size = 1; size <= 18; ++size) {
    TextBuffer buffer(0);
    std::string expected;

    for (std::size_t place = 0; place < size; ++place) {
      for (int byte = 0; byte <= 0xff; ++byte) {
        std::string text(size, 'x');
        text[place] = static_cast<char>(byte);
        append_json_string(buffer, text);
        expected += boost::json::serialize(boost::json::string_view(text));
      }
    }
    EXPECT_EQ(std::move(buffer).take(), expected) << size;
  }
}

}  // namespace
}  // namespace levee::wire
