// The first line is a file's name, and the rest its contents. The readers of all formats must find
// the same records in it however it is cut into blocks.

#include "archive/formats/any_format.h"
#include "archive/text/encoding.h"
#include "base/text.h"
#include "fuzz/targets.h"

namespace levee::fuzz {
namespace {

class Transcript final : public archive::RecordSink {
 public:
  Result<> add(const archive::RecordLocation& location,
               Result<archive::ImportRecord> record) override {
    lines.push_back(fmt::format("{}:{} {}", location.line, location.record,
                                record ? record->message.SerializeAsString() : "refused"));
    if (record) {
      for (const archive::ChatItem& item : record->chat) {
        LEVEE_TRY(add_chat(location, item));
      }
    }
    return {};
  }

  Result<> add_checked(const archive::RecordLocation& location,
                       archive::CheckedMessage&& message) override {
    lines.push_back(fmt::format("{}:{} {} {} {}", location.line, location.record, message.channel,
                                number(message.id()),
                                std::to_underlying(message.import.match_fingerprint())));
    return {};
  }

  Result<> add_chat(const archive::RecordLocation& location, archive::ChatItem item) override {
    lines.push_back(
        fmt::format("{}:{} {}", location.line, location.record, item.record.SerializeAsString()));
    return {};
  }

  archive::FileState& state_of(std::uint64_t /*file*/) override { return state; }

  std::vector<std::string> lines;
  archive::FileState state;
};

std::vector<std::string> read_in_blocks(std::string_view name, std::string_view contents,
                                        std::size_t block_bytes) {
  static const archive::ReadOptions kOptions{
      .channel = "c",
      .author = "a",
      .timezone = absl::FixedTimeZone(3600),
  };

  archive::BufferedInput input([&]() -> Result<std::string_view> {
    const std::string_view block = contents.substr(0, block_bytes);
    contents.remove_prefix(block.size());
    return block;
  });

  Transcript transcript;
  archive::PendingExports pending;
  const archive::SourceFile source{
      .path = name, .folder = "folder", .is_named = true, .options = kOptions, .sink = transcript};
  LEVEE_CHECK(archive::decode(input, ""));
  const bool is_whole = read_any_format(input, source, pending).has_value();

  LEVEE_CHECK(pending.packages.finish(kOptions, transcript, [](std::uint64_t, const Error&) {}));
  const std::vector<std::string> names(pending.workspaces.identify_channels(transcript).size(),
                                       "c");
  LEVEE_CHECK(pending.workspaces.finish(names, transcript));
  transcript.lines.emplace_back(is_whole ? "whole" : "cut short");
  return transcript.lines;
}

}  // namespace

void fuzz_formats(std::string_view input) {
  constexpr std::size_t kSmallBlockBytes = 7;

  const auto [name, contents] = cut_at(input, '\n');
  LEVEE_CHECK(read_in_blocks(name, contents, contents.size()) ==
              read_in_blocks(name, contents, kSmallBlockBytes));
}

}  // namespace levee::fuzz
