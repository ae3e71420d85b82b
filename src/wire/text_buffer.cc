#include "wire/text_buffer.h"

#include <cstdint>
#include <cstring>

#include "wire/json_writer.h"

namespace levee::wire {
namespace {

using Word = std::uint64_t;

constexpr Word in_each_byte(std::uint8_t byte) {
  return ~Word{0} / 0xff * byte;
}

// Is zero unless one of the eight bytes is less than `limit`, which must be ASCII.
constexpr Word bytes_below(Word word, std::uint8_t limit) {
  return (word - in_each_byte(limit)) & ~word & in_each_byte(0x80);
}

// Is zero unless one of the eight bytes needs an escape.
Word escapes_at(const char* text) {
  Word word = 0;
  std::memcpy(&word, text, sizeof(word));
  return bytes_below(word, ' ') | bytes_below(word ^ in_each_byte('"'), 1) |
         bytes_below(word ^ in_each_byte('\\'), 1);
}

bool needs_escapes(std::string_view text) {
  if (text.size() < sizeof(Word)) {
    return std::ranges::any_of(
        text, [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; });
  }

  // The last word may overlap the one before it.
  const std::size_t last = text.size() - sizeof(Word);
  Word escapes = escapes_at(&text[last]);
  for (std::size_t offset = 0; offset < last; offset += sizeof(Word)) {
    escapes |= escapes_at(&text[offset]);
  }
  return escapes != 0;
}

}  // namespace

void append_json_string(TextBuffer& out, std::string_view text) {
  if (needs_escapes(text)) {
    std::string escaped;
    append_json_string(escaped, text);
    out.append(escaped);
    return;
  }

  char* const quoted = out.extend(text.size() + 2);
  quoted[0] = '"';
  *std::ranges::copy(text, quoted + 1).out = '"';
}

void append_json_time(TextBuffer& out, Time time) {
  thread_local std::string text;
  text.clear();
  append_time(text, time);

  out.push_back('"');
  out.append(text).push_back('"');
}

}  // namespace levee::wire
