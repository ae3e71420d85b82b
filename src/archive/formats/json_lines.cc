#include "archive/formats/json_lines.h"

#include <deque>
#include <future>

#include "archive/formats/message_line.h"
#include "archive/json/escapes.h"
#include "archive/text/ascii.h"
#include "archive/text/read_errors.h"
#include "base/blocking_pool.h"
#include "wire/json_reader.h"
#include "wire/message_requests.h"

namespace levee::archive {
namespace {

constexpr std::size_t kBatchBytes = 256 << 10;
constexpr std::size_t kBatchLines = 2048;
constexpr std::size_t kBatchesAhead = 6;
constexpr std::size_t kParserThreads = 3;

// The parsers work ahead, so they give way to the threads that everything waits for.
constexpr int kParserNiceness = 5;

// A message that is good as it stands, or any other line.
using ParsedLine = std::variant<CheckedMessage, Result<NativeRecord>>;

// Consecutive lines, without the blank ones.
struct LineBatch {
  struct LineExtent {
    std::uint64_t number;
    std::size_t size;
  };

  std::string text;
  std::vector<LineExtent> lines;
  std::vector<ParsedLine> records;  // One for each line, once parsed.
  std::optional<Result<>> end;      // Set in the last batch: success, or the read error.
};

LineBatch read_batch(BufferedInput& input, std::uint64_t& lines_read) {
  LineBatch batch;
  batch.text.reserve(kBatchBytes + kBatchBytes / 8);
  batch.lines.reserve(kBatchLines);

  while (!batch.end && batch.text.size() < kBatchBytes && batch.lines.size() < kBatchLines) {
    // Each of several concatenated files may start with a byte-order mark.
    input.skip_if_next(kByteOrderMark);

    const Result<std::string_view> line = input.read_line(BufferedInput::LineEnd::kLineFeed);
    ++lines_read;
    if (!line) {
      batch.end = at_line(lines_read, line.error());
    } else if (line->empty()) {
      batch.end = Result<>();
    } else if (line->size() > kMaxRecordBytes || !trim(*line).empty()) {
      batch.text += *line;
      batch.lines.push_back({lines_read, line->size()});
    }
  }

  batch.text.append(kLinePaddingBytes, ' ');
  return batch;
}

Result<NativeRecord> read_json_line(std::string_view line) {
  if (line.size() > kMaxRecordBytes) {
    return too_long("line");
  }
  if (line.starts_with('[')) {
    return invalid("this is a JSON array, and JSON Lines has one object on each line");
  }

  Result<NativeRecord> record = read_native_record(line);
  if (!record && line.contains('\\')) {
    record = read_native_record(with_valid_escapes(line));
  }
  return record;
}

// Appends to `parsed`. `message` is reused from line to line, for its memory.
void parse_line(std::string_view padded_line, v1::ImportedMessage& message,
                std::vector<ParsedLine>& parsed) {
  message.Clear();
  if (!read_plain_message(padded_line, message)) {
    parsed.emplace_back(read_json_line(padded_line));
  } else if (Result<messages::Import> import = wire::to_import(message)) {
    parsed.emplace_back(std::in_place_type<CheckedMessage>, message.channel_id(),
                        std::move(*import));
  } else {
    parsed.emplace_back(ImportRecord{.message = message});  // A flag may give what it lacks.
  }
}

LineBatch parse_batch(LineBatch batch) {
  ByteReader text(batch.text);
  v1::ImportedMessage message;

  batch.records.reserve(batch.lines.size());
  for (const LineBatch::LineExtent& line : batch.lines) {
    parse_line(text.raw(line.size), message, batch.records);
  }
  return batch;
}

std::future<LineBatch> start_parsing(BlockingPool& parsers, LineBatch batch) {
  std::packaged_task task(
      [batch = std::move(batch)]() mutable { return parse_batch(std::move(batch)); });
  std::future<LineBatch> parsed = task.get_future();
  parsers.post(std::move(task));
  return parsed;
}

Result<> add_line(const SourceFile& source, std::uint64_t number, ParsedLine&& line) {
  if (auto* const message = std::get_if<CheckedMessage>(&line)) {
    return source.sink.add_checked(source.at(number), std::move(*message));
  }
  return add_native_record(source, source.at(number),
                           std::get<Result<NativeRecord>>(std::move(line)));
}

// Whether it says enough to be more than some other program's JSON.
bool is_levee_line(const NativeRecord& record) {
  const auto* chat = std::get_if<v1::ChatRecord>(&record);
  return chat != nullptr ? !chat->channel_id().empty()
                         : std::get<ImportRecord>(record).message.has_content();
}

// How many of the members are objects that only a chat record has.
std::ptrdiff_t count_chat_members(const JsonObject& members) {
  constexpr std::array kNames = {"reaction", "pin", "member", "channel"};

  if (members.has("content")) {
    return 0;
  }
  return std::ranges::count_if(kNames, [&](const char* name) {
    return !members.is_string(name) && members.text(name).starts_with('{');
  });
}

}  // namespace

bool is_json_lines(BufferedInput& input, const SourceFile& source) {
  constexpr int kLinesToTry = 20;

  if (source.extension() == ".jsonl" || source.extension() == ".ndjson") {
    return true;
  }

  BufferedInput head(input.peek(kMaxRecordBytes));
  for (int number = 1; number <= kLinesToTry; ++number) {
    const std::string_view line = trim(head.read_line(BufferedInput::LineEnd::kLineFeed).value());
    if (!line.starts_with('{') || !line.ends_with('}')) {
      continue;
    }

    // A line that isn't a message counts only in a file that the user clearly meant to import.
    const Result<NativeRecord> record = read_json_line(line);
    const bool is_intended = source.is_named && number == 1 && !line.contains("\"messages\"");
    if (is_intended || (record && is_levee_line(*record))) {
      return true;
    }
  }
  return false;
}

// Other threads parse the next few batches, while this one delivers the records of the first.
Result<> read_json_lines(BufferedInput& input, const SourceFile& source) {
  source.state().product = Product::kOther;

  BlockingPool parsers(kParserThreads, kParserNiceness);
  std::deque<std::future<LineBatch>> parsing;
  std::uint64_t lines_read = 0;
  bool is_all_read = false;

  while (true) {
    while (!is_all_read && parsing.size() < kBatchesAhead) {
      LineBatch batch = read_batch(input, lines_read);
      is_all_read = batch.end.has_value();
      parsing.push_back(start_parsing(parsers, std::move(batch)));
    }

    LineBatch first = parsing.front().get();
    parsing.pop_front();
    for (std::size_t index = 0; index < first.lines.size(); ++index) {
      LEVEE_TRY(add_line(source, first.lines[index].number, std::move(first.records[index])));
    }

    if (first.end) {
      return *first.end;
    }
  }
}

// Most lines are messages, so that reading is tried first.
Result<NativeRecord> read_native_record(std::string_view json) {
  ImportRecord record;
  const Result<> read = wire::read_json(json, record.message);
  if (read) {
    return NativeRecord(std::move(record));
  }

  const Result<JsonObject> object = JsonObject::parse(json);
  const std::ptrdiff_t chat_members = object ? count_chat_members(*object) : 0;
  if (chat_members == 0) {
    // A broken record may be a chat record, whose fields are unknown only to a message.
    const bool blames_syntax = !object && (read.error().message.starts_with("unknown field") ||
                                           read.error().message.starts_with("malformed JSON"));
    return invalid("{}{}", blames_syntax ? object.error().message : read.error().message,
                   is_utf8(json) ? "" : "; if the file has another encoding, give --encoding");
  }
  if (chat_members > 1) {
    return invalid("give only one of reaction, pin, member and channel");
  }

  v1::ChatRecord chat;
  LEVEE_TRY(wire::read_json(json, chat));
  return NativeRecord(std::move(chat));
}

Result<> add_native_record(const SourceFile& source, const RecordLocation& location,
                           Result<NativeRecord>&& record) {
  if (!record) {
    return source.sink.add(location, Failure(record.error()));
  }

  const auto fill_in_channel = [&](auto& line) {
    if (line.channel_id().empty()) {
      line.set_channel_id(source.options.channel);
      source.state().use(ReadFlag::kChannel);
    }
  };

  if (auto* chat = std::get_if<v1::ChatRecord>(&*record)) {
    fill_in_channel(*chat);
    return source.sink.add_chat(location, {.record = std::move(*chat), .is_native = true});
  }

  auto& found = std::get<ImportRecord>(*record);
  fill_in_channel(found.message);
  if (found.message.author_id().empty()) {
    found.message.set_author_id(source.options.author);
    source.state().use(ReadFlag::kAuthor);
  }
  return source.sink.add(location, std::move(found));
}

}  // namespace levee::archive
