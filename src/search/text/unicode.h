#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// What search needs to know of Unicode, from ICU. It uses only ICU's immutable tables and
// normalizers, so any thread may call it.
namespace levee::search::unicode {

enum class Kind {
  kSeparator,
  kLowercase,  // Also a letter of a script that has no case.
  kUppercase,
  kDigit,
  kUnspaced,  // A letter of a script whose words aren't set apart by spaces.
  kMark,      // It makes another letter of the one before, as a Thai vowel sign does.
  kAccent,    // It leaves the letter before it the same, and writers often leave it out.
  kEmoji,
  kFlagHalf,  // Two of these make a flag.
};

struct Character {
  char32_t code = 0;
  std::size_t bytes = 0;
};

inline bool is_ascii(char byte) {
  return static_cast<unsigned char>(byte) < 0x80;
}

// `text` must not be empty. Broken UTF-8 gives U+FFFD.
Character first_character(std::string_view text);

Kind kind_of(char32_t code);
bool is_space(char32_t code);

// Valid UTF-8 in the form NFKC, without invisible characters. It leaves ASCII as it is.
std::string normalize(std::string_view text);

// Appends a character of a normalized word, without its case or accents.
void append_folded(std::string& out, char32_t code);

}  // namespace levee::search::unicode
