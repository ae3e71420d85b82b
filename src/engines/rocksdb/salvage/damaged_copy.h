#pragma once

#include <filesystem>

#include "base/result.h"

namespace levee::rocks {

// Keeps a stopped store as it is, in a new folder damaged-N inside its own, and returns that. The
// copy is durable. It shares the table files with the store, so it is quick and takes little room.
Result<std::filesystem::path> keep_damaged_copy(const std::filesystem::path& folder);

// Gives a folder one of RocksDB's files: a table file as a link, since it never changes, and any
// other as a synced copy. It fails only for the sake of the new file: a copy ends where the
// original can't be read.
Result<> clone_file(const std::filesystem::path& file, const std::filesystem::path& folder);

}  // namespace levee::rocks
