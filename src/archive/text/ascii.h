#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/text.h"

namespace levee::archive {

inline bool is_blank(std::string_view text) {
  return trim(text).empty();
}

inline bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

}  // namespace levee::archive
