#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// The one place where text is split and folded, so that every engine finds the same messages.
namespace levee::search {

inline constexpr std::size_t kMaxTermBytes = 64;

// Raise it with any change to what `terms_of` gives. Indexes are then built again.
inline constexpr int kTermsVersion = 1;

// The terms of a message's text, in order, with one space between them. A term is valid UTF-8 of at
// most kMaxTermBytes, without white space or control characters. An index only splits at the spaces.
std::string terms_of(std::string_view text);

}  // namespace levee::search
