#pragma once

#include <filesystem>

#include "base/result.h"

namespace levee::rocks {

// Copies a stopped store unchanged to a new folder damaged-N inside its own, and returns that
// folder. The copy is durable. It hard-links the table files, so it is quick and takes little
// space.
Result<std::filesystem::path> keep_damaged_copy(const std::filesystem::path& folder);

// Puts one of RocksDB's files into `folder`: a table file as a hard link, since it never changes,
// and any other as a synced copy. Fails only if the new file can't be written. If part of the
// original can't be read, the copy ends there.
Result<> clone_file(const std::filesystem::path& file, const std::filesystem::path& folder);

}  // namespace levee::rocks
