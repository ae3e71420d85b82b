#include "archive/formats/message_line.h"

#include "base/testing/support.h"
#include "wire/json_reader.h"

namespace levee::archive {
namespace {

std::optional<v1::ImportedMessage> read_as_plain(std::string_view line) {
  const std::string padded = std::string(line) + std::string(kLinePaddingBytes, '}');
  v1::ImportedMessage message;
  const bool is_read = read_plain_message(std::string_view(padded).substr(0, line.size()), message);
  return is_read ? std::optional(message) : std::nullopt;
}

TEST(MessageLine, ReadsPlainLinesAsTheGeneralReaderDoes) {
  for (const std::string_view line : {
           R"({"channel_id":"c","id":"-12","author_id":"a","content":"hello"})",
           R"( { "content" : "", "timestamp" : "2020-01-02T03:04:05.678+01:00" } )",
           R"({"content":"\"\\\n\u0000\ud83d\ude00 é","\u0069d":"7"})",
           "{}\r\n",
       }) {
    v1::ImportedMessage expected;
    must(wire::read_json(line, expected));

    const std::optional<v1::ImportedMessage> message = read_as_plain(line);
    ASSERT_TRUE(message) << line;
    EXPECT_EQ(message->SerializeAsString(), expected.SerializeAsString()) << line;
  }
}

TEST(MessageLine, TakesNothingThatTheGeneralReaderRefuses) {
  for (const std::string_view line : {
           R"({"content":"","content":"b"})",
           R"({"author_id":"","author_id":"b"})",
           R"({"channel_id":"a","channel_id":"b"})",
           R"({"id":"1","id":"1"})",
           R"({"id":"1.5"})",
           R"({"id":"9223372036854775808"})",
           R"({"timestamp":"yesterday"})",
           R"({"colour":"red"})",
           R"({"content":5})",
           R"({"content":"\ud83d"})",
           R"({"content":"\ude00"})",
           "{\"content\":\"\xff\"}",
           R"({"content":"a"} {})",
           R"({"content":"a")",
           R"(["content"])",
       }) {
    v1::ImportedMessage refused;
    EXPECT_FALSE(wire::read_json(line, refused)) << line;
    EXPECT_FALSE(read_as_plain(line)) << line;
  }
}

}  // namespace
}  // namespace levee::archive
