#include "archive/json/json_stream.h"

#include <string>
#include <vector>

#include "archive/json/escapes.h"
#include "base/testing/support.h"

namespace levee::archive {
namespace {

using ::testing::ElementsAre;
using ::testing::StartsWith;

// Enters the root and its "list", skips "skipped", captures the rest, and fails at a "stop".
class RecordingVisitor final : public JsonVisitor {
 public:
  Action choose_action(std::string_view path, ValueKind /*kind*/) override {
    if (path.empty() || path == "/list") {
      return Action::kEnter;
    }
    return path == "/skipped" ? Action::kSkip : Action::kCapture;
  }

  Result<> on_value(std::string_view path, std::uint64_t line,
                    Result<std::string_view> json) override {
    if (path == "/stop") {
      return invalid("the visitor failed");
    }
    events.push_back(fmt::format("{} {} {}", line, path, json ? *json : json.error().message));
    return {};
  }

  Result<> on_leave(std::string_view path) override {
    events.push_back(fmt::format("end{}", path));
    return {};
  }

  std::vector<std::string> events;
};

// What the visitor was given, and then the error, if there is one.
std::vector<std::string> events_in_blocks(std::string_view json, std::size_t block_bytes) {
  BufferedInput input([&]() -> Result<std::string_view> {
    const std::string_view block = json.substr(0, block_bytes);
    json.remove_prefix(block.size());
    return block;
  });

  RecordingVisitor visitor;
  if (const Result<> read = stream_json(input, visitor); !read) {
    visitor.events.push_back(read.error().message);
  }
  return visitor.events;
}

// The same, and checks that it makes no difference where the blocks end.
std::vector<std::string> events_of(std::string_view json) {
  std::vector<std::string> events = events_in_blocks(json, json.size());
  for (std::size_t block_bytes = 1; block_bytes < json.size(); ++block_bytes) {
    EXPECT_EQ(events_in_blocks(json, block_bytes), events) << "in blocks of " << block_bytes;
  }
  return events;
}

TEST(JsonStream, GivesEachCapturedValueWithItsPathAndLine) {
  EXPECT_THAT(events_of("{\"n\\u0061me\": \"a\\n\\ud83c\\udf0a\",\n"
                        " \"skipped\": {\"x\":\n[1]},\n"
                        " \"list\": [{\"a\":\n\"}\\\"\"}, true,\n"
                        "null, 7\n]}"),
              ElementsAre("1 /name \"a\\n🌊\"", "4 /list/* {\"a\":\n\"}\\\"\"}", "5 /list/* true",
                          "6 /list/* null", "6 /list/* 7", "end/list", "end"));
}

TEST(JsonStream, NumbersKeepTheirDigits) {
  for (const std::string number :
       {"0", "-0", "1.10", "-0.000", "1704150000.000100", "1E+2", "1e999", "-9223372036854775809",
        "123456789012345678901234567890.5e-3"}) {
    EXPECT_THAT(events_of("[" + number + "]"), ElementsAre("1 /* " + number, "end"));
  }
}

TEST(JsonStream, AnErrorInsideAValueThatIsNotEnteredDoesNotStopIt) {
  for (const std::string spoiled : {R"({"a": "\q"})", R"(["\ud800"])", "[1 2,]", "[NaN]", "[{]}"}) {
    EXPECT_THAT(events_of(fmt::format(R"({{"skipped": {0}, "a": {0}, "b": 1}})", spoiled)),
                ElementsAre("1 /a " + spoiled, "1 /b 1", "end"));
  }
}

TEST(JsonStream, LeavesBadUtf8ForTheVisitorToFind) {
  EXPECT_THAT(events_of("{\"\xe9\": \"\xff\\t\xc3\"}"),
              ElementsAre("1 /\xe9 \"\xff\\t\xc3\"", "end"));
}

TEST(JsonStream, ReadsHalfASurrogatePairOnceEscapesAreRepaired) {
  constexpr std::string_view kJson = R"(["cut \ud83d"])";

  EXPECT_THAT(events_of(with_valid_escapes(kJson)), ElementsAre("1 /* \"cut \ufffd\"", "end"));
  EXPECT_THAT(events_in_blocks(kJson, 1),
              ElementsAre(::testing::HasSubstr("the JSON is malformed")));
}

TEST(JsonStream, ReadsSeveralDocuments) {
  EXPECT_THAT(events_of("[1][2]\n\n {\"a\": 3}\n"),
              ElementsAre("1 /* 1", "end", "1 /* 2", "end", "3 /a 3", "end"));
}

TEST(JsonStream, AnErrorNamesItsLine) {
  EXPECT_THAT(
      events_of("[1,\n2\n;3]"),
      ElementsAre("1 /* 1", "2 /* 2",
                  "line 3, column 1: the JSON is malformed, and can't be read from here on: "
                  "syntax error at ';'"));
  EXPECT_THAT(events_of("[{},\n"), ElementsAre("1 /* {}", "line 2: the JSON is cut short"));
  EXPECT_THAT(events_of("[\n{\"a\":\n\n"),
              ElementsAre(StartsWith("line 2: the JSON is cut short, or what starts here")));
  EXPECT_THAT(events_of(""), ElementsAre("line 1: the JSON is cut short"));
}

TEST(JsonStream, StopsWhenTheVisitorFails) {
  EXPECT_THAT(events_of(R"({"a": 1, "stop": 2, "b": 3})"),
              ElementsAre("1 /a 1", "the visitor failed"));
}

TEST(JsonStream, BoundsWhatItKeepsInMemory) {
  constexpr std::size_t kBlockBytes = 64 << 10;

  const std::string deep = std::string(10'000, '[') + std::string(10'000, ']');
  EXPECT_THAT(events_in_blocks("[" + deep + "]", kBlockBytes), ElementsAre("1 /* " + deep, "end"));

  const std::string long_record = "[[\"" + std::string(kMaxRecordBytes, 'x') + "\"], 1]";
  EXPECT_THAT(events_in_blocks(long_record, kBlockBytes),
              ElementsAre("1 /* the record is over 2 MiB", "1 /* 1", "end"));

  const std::string endless_string = "[\"" + std::string(17 << 20, 'x');
  EXPECT_THAT(events_in_blocks(endless_string, kBlockBytes),
              ElementsAre("line 1: a value is over 16 MiB"));
}

}  // namespace
}  // namespace levee::archive
