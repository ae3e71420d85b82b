#pragma once

#include <span>
#include <string_view>

namespace levee::console {

struct EmbeddedFile {
  std::string_view name;
  std::string_view bytes;
};

// The files of web/, and the plotting library. cmake/embed.cmake writes the definition.
std::span<const EmbeddedFile> files();

}  // namespace levee::console
