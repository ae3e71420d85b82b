#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// The one place where text is split and folded, so that every engine finds the same messages.
namespace levee::search {

inline constexpr std::size_t kMaxTermBytes = 64;

// Raise it with any change to what `terms_of` gives. Indexes are then built again.
inline constexpr int kTermsVersion = 1;

// A term that no text gives, and so no query has. No phrase can match across it.
inline constexpr std::string_view kPhraseBreak = "|";

// The terms of a message's text, in order, with one space between them. A term is valid UTF-8 of at
// most kMaxTermBytes, without white space or control characters. An index only splits at the
// spaces.
//
// A term is a word without its case and accents, one letter of a script without spaces, or an
// emoji. A word that is too long for one term gives several. The parts of each camelCase word come
// after all those, behind a kPhraseBreak: "Call getUser!" gives "call getuser | get user".
//
// It takes any bytes, in linear time, on any thread.
std::string terms_of(std::string_view text);

}  // namespace levee::search
