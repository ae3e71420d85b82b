#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Explains JSON that a parser has refused. The parsers are built for speed, and say neither where
// the error is nor how to mend it.
namespace levee::wire {

struct JsonSyntaxError {
  std::string place() const;    // "line 2, column 9", or "column 9"
  std::string message() const;  // "malformed JSON at column 9: remove the comma before '}'"

  std::uint64_t line = 0;    // From 1, or 0 if the text has only one line.
  std::uint64_t column = 0;  // From 1, in characters.
  std::string mend;
};

// The first error in `text`, which should be one JSON value. Returns nothing if there is none
// before the text nests too deeply. It takes linear time.
std::optional<JsonSyntaxError> find_syntax_error(std::string_view text);

// The mend for a habit from another language, such as a comment or NaN, if `rest` begins with one.
// `previous` is the last character before it that isn't a space.
std::optional<std::string> mend_of_common_mistake(char previous, std::string_view rest);

// The number of characters in UTF-8 text.
std::uint64_t count_characters(std::string_view text);

}  // namespace levee::wire
