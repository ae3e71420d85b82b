#pragma once

#include <string_view>

namespace levee {

// The account that a channel belongs to: the part before its first slash, or else "default".
inline std::string_view account_of(std::string_view channel) {
  const std::size_t slash = channel.find('/');
  return slash == std::string_view::npos ? "default" : channel.substr(0, slash);
}

}  // namespace levee
