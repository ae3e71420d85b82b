#include "base/text.h"

#include <algorithm>

#include <simdjson.h>

namespace levee {
namespace {

// Whether `text` starts with one of Unicode's controls: U+0000 to U+001F, or U+007F to U+009F.
bool starts_with_control(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first == 0xc2 && text.size() > 1) {
    return static_cast<unsigned char>(text[1]) < 0xa0;
  }
  return first < 0x20 || first == 0x7f;
}

bool is_printable_ascii(char byte) {
  return byte >= ' ' && byte <= '~';
}

std::string_view first_character(std::string_view text) {
  const int leading_ones = std::countl_one(static_cast<unsigned char>(text[0]));
  return text.substr(0, std::max(leading_ones, 1));
}

}  // namespace

bool is_utf8(std::string_view text) {
  return simdjson::validate_utf8(text);
}

Result<> check_name(std::string_view field, std::string_view name) {
  if (name.empty()) {
    return invalid("{} is required, and must not be empty", field);
  }
  if (name.size() > kMaxNameBytes) {
    return invalid("{} must be 1 to {} bytes, got {}", field, kMaxNameBytes, name.size());
  }
  if (std::ranges::all_of(name, is_printable_ascii)) {
    return {};
  }
  if (!is_utf8(name)) {
    return invalid("{} must be valid UTF-8, got {}", field, quote(name));
  }

  for (std::string_view rest = name; !rest.empty(); rest.remove_prefix(1)) {
    if (starts_with_control(rest)) {
      return invalid("{} must not contain control characters, got {}", field, quote(name));
    }
  }
  return {};
}

Result<> check_range(std::string_view field, std::int64_t value, std::int64_t least,
                     std::int64_t most) {
  if (value < least || value > most) {
    return invalid("{} must be {} to {}, got {}", field, least, most, value);
  }
  return {};
}

Result<> check_byte_count(std::string_view field, std::size_t size, std::size_t most) {
  if (size > most) {
    return invalid("{} must be at most {} bytes, got {}", field, most, size);
  }
  return {};
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    if (is_utf8(character) && !starts_with_control(character)) {
      out += character;
      text.remove_prefix(character.size());
    } else {
      out += text[0] == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
      text.remove_prefix(1);
    }
  }
  return out;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kShownBytes = 80;
  return fmt::format("'{}{}'", printable(text.substr(0, kShownBytes)),
                     text.size() > kShownBytes ? "..." : "");
}

Halves cut_at(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  return {text.substr(0, at), at == std::string_view::npos ? "" : text.substr(at + 1)};
}

}  // namespace levee
