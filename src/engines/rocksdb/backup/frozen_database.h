#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engines/rocksdb/database.h"

namespace levee::rocks {

// Returns a view of each database whose list of files is fixed at one moment, the same for all. The
// views therefore hold what a crash at that moment would have left. Writes wait only while the
// lists are made, and no file is deleted while its view exists. The databases must outlive their
// views. Blocks.
Result<std::vector<std::unique_ptr<rocksdb::DB>>> freeze_together(
    std::span<const std::shared_ptr<Database>> databases);

}  // namespace levee::rocks
