#pragma once

#include <filesystem>

#include "base/clock.h"
#include "base/result.h"
#include "engines/rocksdb/check/verification.h"

namespace levee::rocks {

// Reads all the files of a stopped store. If one is missing or damaged, builds a new database from
// what can be read, reports what can't, and atomically replaces the old database. Returns whether
// it did so. The new queue may be inconsistent, so the folder is left marked as an unfinished
// salvage. Blocks.
Result<bool> salvage_files(const std::filesystem::path& folder, const Clock& clock,
                           const ProblemCallback& report);

}  // namespace levee::rocks
