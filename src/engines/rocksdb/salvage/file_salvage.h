#pragma once

#include <filesystem>

#include "base/clock.h"
#include "base/result.h"
#include "engines/rocksdb/check/verification.h"

namespace levee::rocks {

// Reads all the files of a stopped store. If one is missing or damaged, builds a database of what
// can be read, reports what can't, and puts it in the old one's place in one step. Returns whether
// it did. The queue in it may then be inconsistent, so the folder is left with the mark of an
// unfinished salvage. Blocks.
Result<bool> salvage_files(const std::filesystem::path& folder, const Clock& clock,
                           const Report& report);

}  // namespace levee::rocks
