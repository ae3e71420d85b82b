#include "archive/json/json_stream.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boost/json/basic_parser_impl.hpp>

#include "archive/json/bracket_splitter.h"
#include "archive/text/read_errors.h"
#include "base/text.h"
#include "wire/json_syntax.h"
#include "wire/json_writer.h"

namespace levee::archive {
namespace {

// A key, a string or a number is gathered whole, so its length needs a bound.
constexpr std::size_t kMaxTokenBytes = 16 << 20;

// A parser can't continue after a syntax error. So it is given only what the visitor enters, and
// sees every other object and list as empty. The end of such a value is found by counting brackets,
// so an error inside it spoils no more than that value.
class JsonStream {
 public:
  // Bad UTF-8 is found later, where it spoils one record and not the rest of the file.
  explicit JsonStream(JsonVisitor& visitor)
      : visitor_(visitor), parser_({.allow_invalid_utf8 = true}, *this) {}

  Result<> read(BufferedInput& input) {
    while (true) {
      const Result<std::string_view> block = input.read();
      if (!block) {
        return at_line(line_, block.error());
      }
      if (block->empty()) {
        return finish();
      }

      for (std::string_view rest = *block; !rest.empty();) {
        const BracketSplitter::Piece piece = splitter_.first_piece(rest);
        rest.remove_prefix(piece.text.size());
        LEVEE_TRY(unparsed_ ? pass_over(piece) : parse_lines(piece.text));
      }
    }
  }

 private:
  using ValueKind = JsonVisitor::ValueKind;
  using Action = JsonVisitor::Action;
  using ErrorCode = boost::json::error_code;

  // An object or a list that is being captured or skipped.
  struct UnparsedValue {
    ValueKind kind;
    bool is_captured = false;
    std::uint64_t line = 0;
    std::int64_t depth = 1;
  };

  // The callbacks that Boost's parser requires. A token may come in several parts.
  class ParserEvents {
   public:
    using Size = std::size_t;
    using Text = boost::json::string_view;

    static constexpr Size max_object_size = std::numeric_limits<Size>::max();
    static constexpr Size max_array_size = max_object_size;
    static constexpr Size max_key_size = max_object_size;
    static constexpr Size max_string_size = max_object_size;

    explicit ParserEvents(JsonStream& stream) : stream_(stream) {}

    bool on_object_begin(ErrorCode& code) { return emit(stream_.open(ValueKind::kObject), code); }
    bool on_array_begin(ErrorCode& code) { return emit(stream_.open(ValueKind::kList), code); }
    bool on_object_end(Size, ErrorCode& code) { return emit(stream_.close(), code); }
    bool on_array_end(Size, ErrorCode& code) { return emit(stream_.close(), code); }

    bool on_key_part(Text part, Size, ErrorCode&) { return gather(part); }
    bool on_string_part(Text part, Size, ErrorCode&) { return gather(part); }
    bool on_number_part(Text part, ErrorCode&) { return gather(part); }

    bool on_key(Text end, Size, ErrorCode& code) { return emit(stream_.key(token(end)), code); }
    bool on_string(Text end, Size, ErrorCode& code) {
      return emit(stream_.string(token(end)), code);
    }

    // A number is passed on as it was written, so it is never rounded.
    bool on_int64(std::int64_t, Text end, ErrorCode& code) { return scalar(end, code); }
    bool on_uint64(std::uint64_t, Text end, ErrorCode& code) { return scalar(end, code); }
    bool on_double(double, Text end, ErrorCode& code) { return scalar(end, code); }
    bool on_bool(bool value, ErrorCode& code) { return scalar(value ? "true" : "false", code); }
    bool on_null(ErrorCode& code) { return scalar("null", code); }

    bool on_document_begin(ErrorCode&) { return true; }
    bool on_document_end(ErrorCode&) { return true; }
    bool on_comment_part(Text, ErrorCode&) { return true; }
    bool on_comment(Text, ErrorCode&) { return true; }

   private:
    bool gather(Text part) {
      token_.append(part.data(), part.size());
      return true;
    }

    std::string_view token(Text end) { return token_.append(end.data(), end.size()); }
    bool scalar(Text end, ErrorCode& code) { return emit(stream_.scalar(token(end)), code); }

    // Ends a token, and stops the parser if the visitor has failed.
    bool emit(Result<> result, ErrorCode& code) {
      token_.clear();
      stream_.bytes_since_token_ = 0;
      if (result) {
        return true;
      }

      stream_.visitor_result_ = std::move(result);
      code = make_error_code(boost::system::errc::operation_canceled);
      return false;
    }

    JsonStream& stream_;
    std::string token_;
  };

  // The parser doesn't tell its callbacks where it is, so it is given one line at a time.
  Result<> parse_lines(std::string_view text) {
    while (!text.empty()) {
      const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
      text.remove_prefix(line.size());
      LEVEE_TRY(parse(line));
      advance_over(line);
    }
    return {};
  }

  Result<> parse(std::string_view text) {
    const std::string_view whole = text;
    bytes_since_token_ += text.size();

    while (!text.empty()) {
      ErrorCode code;
      text.remove_prefix(parser_.write_some(/*more=*/true, text.data(), text.size(), code));
      LEVEE_TRY(visitor_result_);
      if (code) {
        advance_over(whole.substr(0, whole.size() - text.size()));
        return malformed_at(text, code);
      }

      // The parser stops early only where another document starts.
      if (!text.empty()) {
        parser_.reset();
      }
    }

    if (bytes_since_token_ > kMaxTokenBytes) {
      return invalid("line {}: a value is over {} MiB", line_, kMaxTokenBytes >> 20);
    }
    return {};
  }

  void advance_over(std::string_view text) {
    if (const std::size_t last = text.find_last_not_of(" \t\r\n"); last != std::string_view::npos) {
      previous_ = text[last];
    }
    if (const std::size_t line_end = text.rfind('\n'); line_end != std::string_view::npos) {
      line_ += std::ranges::count(text, '\n');
      column_ = 1;
      text.remove_prefix(line_end + 1);
    }
    column_ += wire::count_characters(text);
  }

  Failure malformed_at(std::string_view rest, const ErrorCode& code) const {
    const std::string mend =
        wire::mend_of_common_mistake(previous_, rest)
            .value_or(fmt::format("{} at {}", code.message(), quote(rest.substr(0, 1))));
    return invalid("line {}, column {}: the JSON is malformed, and can't be read from here on: {}",
                   line_, column_, mend);
  }

  // Of a captured value that is too long, it keeps one byte more than the limit, for `close` to
  // see.
  Result<> pass_over(const BracketSplitter::Piece& piece) {
    advance_over(piece.text);
    if (unparsed_->is_captured) {
      captured_ += piece.text.substr(0, kMaxRecordBytes + 1 - captured_.size());
    }

    unparsed_->depth += piece.depth_change;
    if (unparsed_->depth > 0) {
      return {};
    }
    return parse(unparsed_->kind == ValueKind::kObject ? "}" : "]");
  }

  Result<> finish() {
    if (unparsed_) {
      return invalid("line {}: the JSON is cut short, or what starts here lacks a quote or bracket",
                     unparsed_->line);
    }

    ErrorCode code;
    parser_.write_some(/*more=*/false, "", 0, code);
    LEVEE_TRY(visitor_result_);
    return code ? invalid("line {}: the JSON is cut short", line_) : Result<>();
  }

  Result<> open(ValueKind kind) {
    const Action action = visitor_.choose_action(path_, kind);
    if (action == Action::kEnter) {
      entered_.push_back(path_.size());
      path_ += "/*";
    } else {
      unparsed_ = {.kind = kind, .is_captured = action == Action::kCapture, .line = line_};
      captured_ = kind == ValueKind::kObject ? "{" : "[";
    }
    return {};
  }

  Result<> close() {
    if (!unparsed_) {
      path_.resize(entered_.back());
      entered_.pop_back();
      return visitor_.on_leave(path_);
    }

    const UnparsedValue value = *std::exchange(unparsed_, std::nullopt);
    if (!value.is_captured) {
      return {};
    }
    if (captured_.size() > kMaxRecordBytes) {
      return visitor_.on_value(path_, value.line, too_long("record"));
    }
    return visitor_.on_value(path_, value.line, std::string_view(captured_));
  }

  Result<> key(std::string_view name) {
    path_.resize(entered_.back());
    path_ += '/';
    path_ += name;
    return {};
  }

  Result<> scalar(std::string_view json) {
    if (visitor_.choose_action(path_, ValueKind::kScalar) != Action::kCapture) {
      return {};
    }
    return visitor_.on_value(path_, line_, json);
  }

  Result<> string(std::string_view text) {
    std::string json;
    wire::append_json_string(json, text);
    return scalar(json);
  }

  JsonVisitor& visitor_;
  Result<> visitor_result_;

  BracketSplitter splitter_;
  boost::json::basic_parser<ParserEvents> parser_;
  std::uint64_t line_ = 1;
  std::uint64_t column_ = 1;
  char previous_ = '\0';  // The last character that wasn't a space.
  std::size_t bytes_since_token_ = 0;

  std::string path_;
  std::vector<std::size_t> entered_;  // The length of the path of each value that is entered.

  std::optional<UnparsedValue> unparsed_;
  std::string captured_;
};

}  // namespace

Result<> stream_json(BufferedInput& input, JsonVisitor& visitor) {
  return JsonStream(visitor).read(input);
}

}  // namespace levee::archive
