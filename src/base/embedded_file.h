#pragma once

#include <string_view>

namespace levee {

// A file that cmake/embed.cmake has compiled into the binary.
struct EmbeddedFile {
  std::string_view name;
  std::string_view bytes;
};

}  // namespace levee
