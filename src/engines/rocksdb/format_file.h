#pragma once

#include <filesystem>

#include "base/result.h"

namespace levee::rocks {

// Rises with every change to docs/storage-format.md that an older Levee could misread.
inline constexpr int kFormatVersion = 1;

// Checks the folder's FORMAT file, and says whether it has one. This comes before RocksDB is
// opened, so that a store from a newer Levee is left untouched.
Result<bool> check_format(const std::filesystem::path& folder);

// Marks the folder as a store, once the rest of it has been created.
Result<> write_format(const std::filesystem::path& folder);

}  // namespace levee::rocks
