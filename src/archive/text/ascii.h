#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/text.h"

namespace levee::archive {

// Without the ASCII space around it.
inline std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

inline bool is_blank(std::string_view text) {
  return trim(text).empty();
}

inline bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

}  // namespace levee::archive
