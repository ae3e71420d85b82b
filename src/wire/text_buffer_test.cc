#include "wire/text_buffer.h"

#include "base/testing/support.h"
#include "wire/json_writer.h"

namespace levee::wire {
namespace {

TEST(TextBuffer, WritesAnyByteInAnyPlaceAsAStringDoes) {
  for (std::size_t size = 1; size <= 18; ++size) {
    TextBuffer buffer(0);
    std::string expected;

    for (std::size_t place = 0; place < size; ++place) {
      for (int byte = 0; byte <= 0xff; ++byte) {
        std::string text(size, 'x');
        text[place] = static_cast<char>(byte);
        append_json_string(buffer, text);
        append_json_string(expected, text);
      }
    }
    EXPECT_EQ(std::move(buffer).take(), expected) << size;
  }
}

}  // namespace
}  // namespace levee::wire
