#pragma once

#include <span>

#include "base/embedded_file.h"

namespace levee::console {

// The files of web/, and the plotting library. cmake/embed.cmake writes the definition.
std::span<const EmbeddedFile> files();

}  // namespace levee::console
