#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engines/rocksdb/database.h"

namespace levee::rocks {

// Gives a view of each database whose list of files stays as it was at one moment, the same for
// all: what a crash would have left. Writes wait only while the lists are made, and no file is
// deleted while its view lives. The databases must outlive their views. Blocks.
Result<std::vector<std::unique_ptr<rocksdb::DB>>> freeze_together(
    std::span<const std::shared_ptr<Database>> databases);

}  // namespace levee::rocks
