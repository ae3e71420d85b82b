#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace levee {

inline constexpr std::size_t kMaxNameBytes = 256;

bool is_utf8(std::string_view text);

// A name (channel, author, account, nonce...) is 1 to 256 bytes of UTF-8 without control
// characters. So it never holds a zero byte, which keys rely on. `field` names it in the error.
Result<> check_name(std::string_view field, std::string_view name);

// Fails with "limit must be 1 to 100, got 500".
Result<> check_range(std::string_view field, std::int64_t value, std::int64_t least,
                     std::int64_t most);

// Fails with "cron must be at most 1000 bytes, got 1200".
Result<> check_byte_count(std::string_view field, std::size_t size, std::size_t most);

// `text` with control characters and broken UTF-8 spelled as escapes, so that it is safe in a
// terminal, a log line and a protobuf string.
std::string printable(std::string_view text);

// The start of `text`, printable and in quotes, for an error message.
std::string quote(std::string_view text);

// Without the ASCII space around it.
inline std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

struct Halves {
  std::string_view before;
  std::string_view after;  // Empty where the separator is missing.
};

// At the first separator.
Halves cut_at(std::string_view text, char separator);

// All of `text` as a decimal number; nothing if it is something else or doesn't fit.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace levee
