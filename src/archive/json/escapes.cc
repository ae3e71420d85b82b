#include "archive/json/escapes.h"

#include <charconv>

namespace levee::archive {
namespace {

constexpr std::size_t kUnicodeEscapeBytes = 6;
constexpr std::size_t kLongestEscapeBytes = 2 * kUnicodeEscapeBytes;

// The number in the escape that `text` starts with, if that is `prefix` and so many digits.
std::optional<unsigned> escaped_number(std::string_view text, std::string_view prefix,
                                       std::size_t digits) {
  if (!text.starts_with(prefix) || text.size() < prefix.size() + digits) {
    return std::nullopt;
  }

  const std::string_view hex = text.substr(prefix.size(), digits);
  unsigned number = 0;
  const bool is_hex = std::from_chars(hex.begin(), hex.end(), number, 16).ptr == hex.end();
  return is_hex ? std::optional(number) : std::nullopt;
}

unsigned escaped_code_unit(std::string_view text) {
  return escaped_number(text, "\\u", 4).value_or(0);
}

bool is_high_surrogate(unsigned unit) {
  return unit >= 0xd800 && unit <= 0xdbff;
}

bool is_low_surrogate(unsigned unit) {
  return unit >= 0xdc00 && unit <= 0xdfff;
}

// Appends the escape that `text` starts with, and gives the number of bytes that it took up.
std::size_t append_escape(std::string_view text, std::string& out) {
  const auto copy = [&](std::size_t size) {
    out += text.substr(0, size);
    return std::min(size, text.size());
  };

  if (const std::optional<unsigned> byte = escaped_number(text, "\\x", 2); byte && *byte < 0x20) {
    out += fmt::format("\\u{:04x}", *byte);
    return std::string_view("\\x00").size();
  }

  const unsigned unit = escaped_code_unit(text);
  const std::string_view after = text.substr(std::min(kUnicodeEscapeBytes, text.size()));
  if (is_high_surrogate(unit) && is_low_surrogate(escaped_code_unit(after))) {
    return copy(kLongestEscapeBytes);
  }
  if (is_high_surrogate(unit) || is_low_surrogate(unit)) {
    out += "\\ufffd";
    return kUnicodeEscapeBytes;
  }
  if ((unit == 0x2028 && after.starts_with("\x80\xa8")) ||
      (unit == 0x2029 && after.starts_with("\x80\xa9"))) {
    return copy(kUnicodeEscapeBytes) + 2;
  }
  return copy(2);
}

// Appends `text` with its escapes repaired. If more text may follow, it stops before an escape that
// may be incomplete, and returns the rest.
std::string_view append_repaired(std::string_view text, bool is_last, std::string& out) {
  while (!text.empty()) {
    const std::size_t plain = std::min(text.find('\\'), text.size());
    out += text.substr(0, plain);
    text.remove_prefix(plain);

    if (text.empty() || (!is_last && text.size() < kLongestEscapeBytes)) {
      break;
    }
    text.remove_prefix(append_escape(text, out));
  }
  return text;
}

}  // namespace

std::string with_valid_escapes(std::string_view json) {
  std::string out;
  append_repaired(json, /*is_last=*/true, out);
  return out;
}

void repair_escapes(BufferedInput& input) {
  input.filter([pending = std::string()](std::string_view block, std::string& out) mutable {
    pending += block;
    const std::string_view left = append_repaired(pending, /*is_last=*/block.empty(), out);
    pending.erase(0, pending.size() - left.size());
    return Result<>();
  });
}

}  // namespace levee::archive
