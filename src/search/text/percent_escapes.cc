#include "search/text/percent_escapes.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "search/text/unicode.h"

namespace levee::search {
namespace {

constexpr std::size_t kEscapeBytes = 3;
constexpr int kHexadecimal = 16;

// What the escapes at the start of `text` stand for.
std::string leading_escapes(std::string_view text) {
  std::string bytes;
  while (text.size() >= kEscapeBytes && text.front() == '%') {
    const char* const end = text.data() + kEscapeBytes;
    std::uint8_t byte = 0;
    if (std::from_chars(text.data() + 1, end, byte, kHexadecimal).ptr != end) {
      break;
    }
    bytes += static_cast<char>(byte);
    text.remove_prefix(kEscapeBytes);
  }
  return bytes;
}

bool is_surely_escaped(std::string_view bytes) {
  return bytes == " " || (is_utf8(bytes) && !std::ranges::all_of(bytes, unicode::is_ascii));
}

}  // namespace

std::string decode_percent_escapes(std::string_view text) {
  std::string decoded;
  decoded.reserve(text.size());

  bool is_in_url = false;
  while (!text.empty()) {
    if (const std::string bytes = leading_escapes(text); !bytes.empty()) {
      const std::string_view escapes = text.substr(0, bytes.size() * kEscapeBytes);
      decoded += is_in_url || is_surely_escaped(bytes) ? bytes : escapes;
      text.remove_prefix(escapes.size());
    } else {
      is_in_url = text.front() == '/' || (is_in_url && !absl::ascii_isspace(text.front()));
      decoded += text.front();
      text.remove_prefix(1);
    }
  }
  return decoded;
}

}  // namespace levee::search
