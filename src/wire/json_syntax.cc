#include "wire/json_syntax.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "base/text.h"
#include "wire/json_reader.h"

namespace levee::wire {
namespace {

constexpr std::string_view kJsonSpace = " \t\r\n";

// The envelope of a request adds a few levels to those of the value in it.
constexpr int kMaxScannedDepth = 2 * kMaxJsonDepth;

bool starts_character(char byte) {
  return (byte & 0xC0) != 0x80;
}

std::string_view first_character(std::string_view text) {
  const std::string_view following = text.substr(1, 3);
  return text.substr(0, 1 + std::ranges::find_if(following, starts_character) - following.begin());
}

// What a person would take for one unquoted value.
std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find_first_of(" \t\r\n,:[]{}\""));
}

bool is_json_number(std::string_view word) {
  const auto skip = [&word](std::string_view any_of) {
    const bool is_next = !word.empty() && any_of.contains(word.front());
    word.remove_prefix(is_next ? 1 : 0);
    return is_next;
  };
  const auto skip_digits = [&word] {
    const std::size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
    word.remove_prefix(digits);
    return digits > 0;
  };

  skip("-");
  if (!skip("0") && !skip_digits()) {
    return false;
  }
  if (skip(".") && !skip_digits()) {
    return false;
  }
  if (skip("eE")) {
    skip("+-");
    return skip_digits() && word.empty();
  }
  return word.empty();
}

// The UTF-16 code unit of the \uXXXX that `text` begins with.
std::optional<unsigned> escaped_unit(std::string_view text) {
  if (!text.starts_with("\\u") || text.size() < 6) {
    return std::nullopt;
  }
  unsigned unit = 0;
  const char* const end = text.data() + 6;
  return std::from_chars(text.data() + 2, end, unit, 16).ptr == end ? std::optional(unit)
                                                                    : std::nullopt;
}

// A recursive descent through the grammar of RFC 8259. Each method consumes what it is named after,
// or returns false with `rest_` at the error.
class SyntaxScanner {
 public:
  explicit SyntaxScanner(std::string_view text) : text_(text), rest_(text) {}

  std::optional<JsonSyntaxError> find_error() {
    if (value(0)) {
      skip_space();
      if (!rest_.empty()) {
        unexpected("nothing may follow the value");
      }
    }
    if (mend_.empty()) {
      return std::nullopt;
    }

    const std::string_view before = consumed();
    const bool has_lines = before.contains('\n') ||
                           rest_.substr(0, rest_.find_last_not_of(kJsonSpace) + 1).contains('\n');
    return JsonSyntaxError{
        .line = has_lines ? static_cast<std::uint64_t>(std::ranges::count(before, '\n')) + 1 : 0,
        .column = count_characters(before.substr(before.rfind('\n') + 1)) + 1,
        .mend = mend_,
    };
  }

 private:
  bool value(int depth) {
    if (depth > kMaxScannedDepth) {
      return false;
    }
    if (take('{')) {
      return members(depth + 1);
    }
    if (take('[')) {
      return items(depth + 1);
    }
    return take('"') ? rest_of_string() : word();
  }

  bool members(int depth) {
    if (take('}')) {
      return true;
    }
    do {
      if (!take('"')) {
        return unexpected("expected a key in double quotes");
      }
      if (!rest_of_string()) {
        return false;
      }
      if (!take(':')) {
        return unexpected("expected ':' after the key");
      }
      if (!value(depth)) {
        return false;
      }
    } while (take(','));
    return take('}') || unexpected("expected ',' or '}'");
  }

  bool items(int depth) {
    if (take(']')) {
      return true;
    }
    do {
      if (!value(depth)) {
        return false;
      }
    } while (take(','));
    return take(']') || unexpected("expected ',' or ']'");
  }

  // A number, true, false or null.
  bool word() {
    const std::string_view found = first_word(rest_);
    if (found.empty() || mend_of_common_mistake(previous(), rest_)) {
      return unexpected("expected a value");
    }

    if (is_json_number(found)) {
      double number = 0;
      if (!absl::SimpleAtod({found.data(), found.size()}, &number) || std::isinf(number)) {
        return stop("the number is beyond 1e308: put it in double quotes");
      }
    } else if (absl::ascii_isdigit(found.front()) || found.find_first_of("+-.") == 0) {
      return stop(fmt::format(
          "{} is not a JSON number: write one like 7, -0.5 or 1e9, or put it in double quotes",
          quote(found)));
    } else if (found != "true" && found != "false" && found != "null") {
      return stop(fmt::format("{} is not a JSON value: put text in double quotes", quote(found)));
    }

    rest_.remove_prefix(found.size());
    return true;
  }

  bool rest_of_string() {
    const std::size_t opening_quote = consumed().size() - 1;

    while (!rest_.empty() && rest_.front() != '"') {
      if (!(rest_.front() == '\\' ? escape() : character())) {
        return false;
      }
    }
    if (take('"')) {
      return true;
    }
    rest_ = text_.substr(opening_quote);
    return stop("the string that starts here has no closing quote");
  }

  bool character() {
    const auto byte = static_cast<unsigned char>(rest_.front());
    if (byte == '\n' || byte == '\r') {
      return stop(R"(the line ends inside a string: close its quotes, or write \n)");
    }
    if (byte < ' ') {
      return stop(fmt::format(R"(a string holds a control character: write \u{:04x})", byte));
    }

    const std::size_t size = absl::ascii_isascii(byte) ? 1 : first_character(rest_).size();
    if (!absl::ascii_isascii(byte) && !is_utf8(rest_.substr(0, size))) {
      return stop("the text is not valid UTF-8");
    }
    rest_.remove_prefix(size);
    return true;
  }

  bool escape() {
    constexpr unsigned kSurrogateBits = 0xFC00;
    constexpr unsigned kHighSurrogate = 0xD800;
    constexpr unsigned kLowSurrogate = 0xDC00;
    constexpr std::size_t kUnitBytes = 6;

    if (rest_.size() > 1 && std::string_view(R"("\/bfnrt)").contains(rest_[1])) {
      rest_.remove_prefix(2);
      return true;
    }
    const std::optional<unsigned> unit = escaped_unit(rest_);
    if (!unit) {
      return stop(R"(a string has a bad escape: write a backslash as \\)");
    }

    const unsigned kind = *unit & kSurrogateBits;
    const unsigned next_kind = escaped_unit(rest_.substr(kUnitBytes)).value_or(0) & kSurrogateBits;
    if (kind == kLowSurrogate || (kind == kHighSurrogate && next_kind != kLowSurrogate)) {
      return stop("a string has half of a surrogate pair: write the whole character");
    }
    rest_.remove_prefix(kind == kHighSurrogate ? 2 * kUnitBytes : kUnitBytes);
    return true;
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kJsonSpace), rest_.size()));
  }

  bool take(char wanted) {
    skip_space();
    const bool is_next = rest_.starts_with(wanted);
    rest_.remove_prefix(is_next ? 1 : 0);
    return is_next;
  }

  std::string_view consumed() const { return text_.substr(0, text_.size() - rest_.size()); }

  // Everything that has been consumed, up to its last character that isn't a space.
  std::string_view consumed_tokens() const {
    return consumed().substr(0, consumed().find_last_not_of(kJsonSpace) + 1);
  }

  char previous() const { return consumed_tokens().empty() ? '\0' : consumed_tokens().back(); }

  bool unexpected(std::string_view expectation) {
    if (rest_.empty()) {
      rest_ = text_.substr(consumed_tokens().size());
      return stop(fmt::format("it is cut short: {}", expectation));
    }
    if (std::optional<std::string> mend = mend_of_common_mistake(previous(), rest_)) {
      return stop(*std::move(mend));
    }

    const std::string_view found = first_word(rest_);
    return stop(fmt::format("{}, got {}", expectation,
                            quote(found.empty() ? first_character(rest_) : found)));
  }

  bool stop(std::string mend) {
    mend_ = std::move(mend);
    return false;
  }

  std::string_view text_;
  std::string_view rest_;
  std::string mend_;  // Empty until an error is found.
};

}  // namespace

std::string JsonSyntaxError::place() const {
  return fmt::format("{}column {}", line > 0 ? fmt::format("line {}, ", line) : "", column);
}

std::string JsonSyntaxError::message() const {
  return fmt::format("malformed JSON at {}: {}", place(), mend);
}

std::optional<JsonSyntaxError> find_syntax_error(std::string_view text) {
  return SyntaxScanner(text).find_error();
}

std::optional<std::string> mend_of_common_mistake(char previous, std::string_view rest) {
  if (previous == ',' && (rest.starts_with('}') || rest.starts_with(']'))) {
    return fmt::format("remove the comma before '{}'", rest.front());
  }
  if (rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#')) {
    return "JSON has no comments: remove this one";
  }
  if (rest.starts_with('\'') || rest.starts_with("“") || rest.starts_with("‘")) {
    return R"(strings and keys need straight double quotes, as in "text")";
  }

  const std::string_view word = first_word(rest);
  if (word == "NaN" || word == "Infinity" || word == "-Infinity") {
    return fmt::format("JSON has no {}: write null, or put it in double quotes", word);
  }
  if (word == "None" || word == "undefined" || word == "NULL") {
    return fmt::format("write null for {}", word);
  }
  if (word == "True" || word == "False") {
    return fmt::format("write {} for {}", word == "True" ? "true" : "false", word);
  }
  return std::nullopt;
}

std::uint64_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, starts_character);
}

}  // namespace levee::wire
