#include "archive/formats/json_lines.h"

#include <deque>
#include <future>

#include "archive/formats/escapes.h"
#include "archive/formats/spelling.h"
#include "wire/json_reader.h"

namespace levee::archive {
namespace {

constexpr std::size_t kBlockBytes = 256 << 10;
constexpr std::size_t kBlockLines = 2048;
constexpr std::size_t kBlocksAhead = 3;

// Some lines that follow each other, without the blank ones.
struct Block {
  struct Line {
    std::uint64_t number;
    std::size_t size;
  };

  std::string text;
  std::vector<Line> lines;
  std::vector<Result<Record>> records;  // One for each line, once parsed.
  std::optional<Result<>> end;          // How the file ends, if it does here.
};

Block read_block(Input& input, std::uint64_t& lines_read) {
  Block block;
  block.text.reserve(kBlockBytes);

  while (!block.end && block.text.size() < kBlockBytes && block.lines.size() < kBlockLines) {
    // On any line, because files that were joined each bring their own.
    input.skip_if_next(kByteOrderMark);

    const Result<std::string_view> line = input.read_line(Input::LineEnd::kLineFeed);
    ++lines_read;
    if (!line) {
      block.end = at_line(lines_read, line.error());
    } else if (line->empty()) {
      block.end = Result<>();
    } else if (line->size() > kMaxRecordBytes || !trim(*line).empty()) {
      block.text += *line;
      block.lines.push_back({lines_read, line->size()});
    }
  }
  return block;
}

Result<Record> read_json_line(std::string_view line) {
  if (line.size() > kMaxRecordBytes) {
    return too_long("line");
  }
  if (line.starts_with('[')) {
    return invalid("this is a JSON array, and JSON Lines has one object on each line");
  }

  Result<Record> record = read_own_message(line);
  if (!record && line.contains('\\')) {
    record = read_own_message(with_valid_escapes(line));
  }
  return record;
}

Block parse_block(Block block) {
  ByteReader text(block.text);
  block.records.reserve(block.lines.size());
  for (const Block::Line& line : block.lines) {
    block.records.push_back(read_json_line(text.raw(line.size)));
  }
  return block;
}

}  // namespace

bool is_json_lines(Input& input, const Source& source) {
  constexpr int kLinesToTry = 20;

  if (source.extension() == ".jsonl" || source.extension() == ".ndjson") {
    return true;
  }

  Input head(input.peek(kMaxRecordBytes));
  for (int number = 1; number <= kLinesToTry; ++number) {
    const std::string_view line = trim(head.read_line(Input::LineEnd::kLineFeed).value());
    if (!line.starts_with('{') || !line.ends_with('}')) {
      continue;
    }

    // A line that is no message is worth refusing only in a file that was meant to be imported.
    const Result<Record> record = read_json_line(line);
    const bool is_meant = source.is_named && number == 1 && !line.contains("\"messages\"");
    if (is_meant || (record && record->message.has_content())) {
      return true;
    }
  }
  return false;
}

// Other threads parse the next few blocks, while this one hands on the records of the first.
Result<> read_json_lines(Input& input, const Source& source) {
  source.state().product = Product::kOther;

  std::deque<std::future<Block>> parsing;
  std::uint64_t lines_read = 0;
  bool is_all_read = false;

  while (true) {
    while (!is_all_read && parsing.size() < kBlocksAhead) {
      Block block = read_block(input, lines_read);
      is_all_read = block.end.has_value();
      parsing.push_back(std::async(std::launch::async, parse_block, std::move(block)));
    }

    Block first = parsing.front().get();
    parsing.pop_front();
    for (std::size_t index = 0; index < first.lines.size(); ++index) {
      const Place place = source.at(first.lines[index].number);
      LEVEE_TRY(take_own_message(source, place, std::move(first.records[index])));
    }

    if (first.end) {
      return *first.end;
    }
  }
}

Result<Record> read_own_message(std::string_view json) {
  Record record;
  if (const Result<> read = wire::read_json(json, record.message); !read) {
    return invalid("{}{}", read.error().message,
                   is_utf8(json) ? "" : "; if the file has another encoding, give --encoding");
  }
  return record;
}

Result<> take_own_message(const Source& source, const Place& place, Result<Record>&& record) {
  if (record && record->message.channel_id().empty()) {
    record->message.set_channel_id(source.options.channel);
    source.state().use(ReadFlag::kChannel);
  }
  if (record && record->message.author_id().empty()) {
    record->message.set_author_id(source.options.author);
    source.state().use(ReadFlag::kAuthor);
  }
  return source.sink.take(place, std::move(record));
}

}  // namespace levee::archive
