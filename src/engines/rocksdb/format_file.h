#pragma once

#include <filesystem>

#include "base/result.h"

namespace levee::rocks {

// Rises with every change to docs/storage-format.md that an older Levee could misread.
inline constexpr int kFormatVersion = 1;

// Checks the folder's FORMAT file, and writes it if the folder is new. This comes before RocksDB is
// opened, so that a store from a newer Levee is left untouched.
Result<> check_format(const std::filesystem::path& folder);

}  // namespace levee::rocks
