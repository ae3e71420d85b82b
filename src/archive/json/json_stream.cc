#include "archive/json/json_stream.h"

#include <algorithm>
#include <memory>
#include <vector>

#include <yajl/yajl_parse.h>

#include "archive/text/ascii.h"
#include "archive/text/read_errors.h"
#include "wire/json_writer.h"

namespace levee::archive {
namespace {

// YAJL keeps an unfinished string whole, and goes over it again with each block. These bound both.
constexpr std::size_t kMaxTokenBytes = 16 << 20;
constexpr std::size_t kJsonBlockBytes = 1 << 20;

// Cuts the blocks of a JSON text after each bracket that is not in a string.
class BracketCutter {
 public:
  struct Piece {
    std::string_view text;
    int depth_change = 0;
  };

  // All of the text, if it has no such bracket.
  Piece first_piece(std::string_view text) {
    for (std::size_t index = 0; index < text.size(); ++index) {
      const char byte = text[index];
      if (is_escaped_) {
        is_escaped_ = false;
      } else if (byte == '"') {
        is_in_string_ = !is_in_string_;
      } else if (is_in_string_) {
        is_escaped_ = byte == '\\';
      } else if (byte == '{' || byte == '[') {
        return {text.substr(0, index + 1), 1};
      } else if (byte == '}' || byte == ']') {
        return {text.substr(0, index + 1), -1};
      }
    }
    return {text};
  }

 private:
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

// YAJL can't go on after a fault. So it parses only what the visitor enters, and is shown every
// other object and list as empty: a fault inside one of those costs no more than that value.
class JsonStream {
 public:
  explicit JsonStream(JsonVisitor& visitor)
      : visitor_(visitor), parser_(yajl_alloc(&kCallbacks, nullptr, this), yajl_free) {
    // Bad UTF-8 is found later, where it costs one record and not the rest of the file.
    yajl_config(parser_.get(), yajl_dont_validate_strings, 1);
    yajl_config(parser_.get(), yajl_allow_multiple_values, 1);
  }

  Result<> read(BufferedInput& input) {
    while (true) {
      input.peek(kJsonBlockBytes);
      const Result<std::string_view> block = input.read();
      if (!block) {
        return at_line(line_, block.error());
      }
      if (block->empty()) {
        return finish();
      }

      for (std::string_view rest = *block; !rest.empty();) {
        const BracketCutter::Piece piece = cutter_.first_piece(rest);
        rest.remove_prefix(piece.text.size());
        LEVEE_TRY(inner_ ? gather(piece) : parse(piece.text));
      }
    }
  }

 private:
  using ValueKind = JsonVisitor::ValueKind;
  using Action = JsonVisitor::Action;
  using Text = const unsigned char*;

  // An object or a list that is being taken or skipped.
  struct Inner {
    ValueKind kind;
    bool is_taken = false;
    std::uint64_t line = 0;
    std::int64_t depth = 1;
  };

  Result<> parse(std::string_view text) {
    uncounted_ = text;
    counted_bytes_ = 0;
    bytes_since_token_ += text.size();

    const yajl_status status =
        yajl_parse(parser_.get(), reinterpret_cast<Text>(text.data()), text.size());
    LEVEE_TRY(outcome_);
    if (status != yajl_status_ok) {
      return malformed();
    }
    if (bytes_since_token_ > kMaxTokenBytes) {
      return invalid("line {}: a value is over {} MiB", line_, kMaxTokenBytes >> 20);
    }

    line_ += std::ranges::count(std::exchange(uncounted_, {}), '\n');
    return {};
  }

  // Of a value that is too long, it keeps just enough to tell.
  Result<> gather(const BracketCutter::Piece& piece) {
    line_ += std::ranges::count(piece.text, '\n');
    if (inner_->is_taken) {
      taken_ += piece.text.substr(0, kMaxRecordBytes + 1 - taken_.size());
    }

    inner_->depth += piece.depth_change;
    return inner_->depth > 0 ? Result<>() : parse(inner_->kind == ValueKind::kObject ? "}" : "]");
  }

  Result<> finish() {
    if (inner_) {
      return invalid("line {}: the JSON is cut short, or what starts here lacks a quote or bracket",
                     inner_->line);
    }

    const yajl_status status = yajl_complete_parse(parser_.get());
    LEVEE_TRY(outcome_);
    return status == yajl_status_ok ? Result<>() : invalid("line {}: the JSON is cut short", line_);
  }

  Failure malformed() {
    unsigned char* text = yajl_get_error(parser_.get(), 0, nullptr, 0);
    const std::string cause(trim(reinterpret_cast<const char*>(text)));
    yajl_free_error(parser_.get(), text);
    return invalid("line {}: the JSON is malformed, and can't be read from here on: {}",
                   line_of_token(), cause);
  }

  Result<> open(ValueKind kind) {
    const Action step = visitor_.choose_action(path_, kind);
    if (step == Action::kEnter) {
      entered_.push_back(path_.size());
      path_ += "/*";
    } else {
      inner_ = Inner{.kind = kind, .is_taken = step == Action::kCapture, .line = line_of_token()};
      taken_ = kind == ValueKind::kObject ? "{" : "[";
    }
    return {};
  }

  Result<> close() {
    if (!inner_) {
      path_.resize(entered_.back());
      entered_.pop_back();
      return visitor_.on_leave(path_);
    }

    const Inner inner = *std::exchange(inner_, std::nullopt);
    if (!inner.is_taken) {
      return {};
    }
    if (taken_.size() > kMaxRecordBytes) {
      return visitor_.on_value(path_, inner.line, too_long("record"));
    }
    return visitor_.on_value(path_, inner.line, std::string_view(taken_));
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
    return visitor_.on_value(path_, line_of_token(), json);
  }

  Result<> string(std::string_view text) {
    std::string json;
    wire::append_json_string(json, text);
    return scalar(json);
  }

  std::uint64_t line_of_token() {
    const std::string_view passed =
        uncounted_.substr(0, yajl_get_bytes_consumed(parser_.get()) - counted_bytes_);
    uncounted_.remove_prefix(passed.size());
    counted_bytes_ += passed.size();
    line_ += std::ranges::count(passed, '\n');
    return line_;
  }

  // Runs one of the steps above for YAJL, which goes on while it is given true.
  template <auto step, class... Args>
  static int call(void* context, Args... args) {
    JsonStream& stream = *static_cast<JsonStream*>(context);
    stream.bytes_since_token_ = 0;
    stream.outcome_ = (stream.*step)(args...);
    return stream.outcome_.has_value();
  }

  template <auto step, class Char>
  static int call_with_text(void* context, const Char* text, std::size_t size) {
    return call<step>(context, std::string_view(reinterpret_cast<const char*>(text), size));
  }

  static const yajl_callbacks kCallbacks;

  JsonVisitor& visitor_;
  BracketCutter cutter_;
  std::unique_ptr<yajl_handle_t, decltype(&yajl_free)> parser_;
  Result<> outcome_;
  std::size_t bytes_since_token_ = 0;

  // Of the text that is being parsed: how much `line_` covers, and the rest.
  std::uint64_t line_ = 1;
  std::size_t counted_bytes_ = 0;
  std::string_view uncounted_;

  std::string path_;
  std::vector<std::size_t> entered_;  // The length of the path of each.

  std::optional<Inner> inner_;
  std::string taken_;
};

const yajl_callbacks JsonStream::kCallbacks = {
    .yajl_null = [](void* context) { return call<&JsonStream::scalar>(context, "null"); },
    .yajl_boolean =
        [](void* context, int value) {
          return call<&JsonStream::scalar>(context, value != 0 ? "true" : "false");
        },
    .yajl_number = call_with_text<&JsonStream::scalar>,
    .yajl_string = call_with_text<&JsonStream::string>,
    .yajl_start_map =
        [](void* context) { return call<&JsonStream::open>(context, ValueKind::kObject); },
    .yajl_map_key = call_with_text<&JsonStream::key>,
    .yajl_end_map = call<&JsonStream::close>,
    .yajl_start_array =
        [](void* context) { return call<&JsonStream::open>(context, ValueKind::kList); },
    .yajl_end_array = call<&JsonStream::close>,
};

}  // namespace

Result<> stream_json(BufferedInput& input, JsonVisitor& visitor) {
  return JsonStream(visitor).read(input);
}

}  // namespace levee::archive
