#include "archive/json_lines.h"

#include "wire/json_reader.h"

namespace levee::archive {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

Result<> take_line(std::uint64_t number, std::string_view line, v1::ImportedMessage& message,
                   RecordSink& sink) {
  if (line.size() > kMaxLineBytes) {
    sink.refuse(number, invalid("the line is over {} MiB", kMaxLineBytes >> 20).error());
    return {};
  }

  // On any line, because files that were joined each bring their own.
  if (line.starts_with(kByteOrderMark)) {
    line.remove_prefix(kByteOrderMark.size());
  }
  if (line.find_first_not_of(" \t\r") == std::string_view::npos) {
    return {};
  }

  if (line.starts_with('[')) {
    sink.refuse(number, invalid("this is a JSON array, and JSON Lines has one object on each line; "
                                "`jq -c '.[]'` converts it")
                            .error());
    return {};
  }

  message.Clear();
  if (const Result<> read = wire::read_json(line, message); !read) {
    sink.refuse(number, read.error());
    return {};
  }
  return sink.add(number, message);
}

}  // namespace

Result<> read_json_lines(Input& input, RecordSink& sink) {
  v1::ImportedMessage message;
  std::string line;  // Of one that is too long, just enough to tell.
  std::uint64_t number = 1;

  while (true) {
    Result<std::string_view> block = input.read();
    if (!block) {
      sink.refuse(number, block.error());
      return {};
    }
    if (block->empty()) {
      return take_line(number, line, message, sink);
    }

    while (true) {
      const std::size_t end = block->find('\n');
      line += block->substr(0, std::min(end, kMaxLineBytes + 1 - line.size()));
      if (end == std::string_view::npos) {
        break;
      }

      LEVEE_TRY(take_line(number++, line, message, sink));
      line.clear();
      block->remove_prefix(end + 1);
    }
  }
}

}  // namespace levee::archive
