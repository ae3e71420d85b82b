#pragma once

#include <string>
#include <vector>

#include "engines/rocksdb/database.h"

namespace levee::rocks {

// Returns ascending keys that split a table into at most `parts` parts of about equal size on disk.
// No part is so small that it isn't worth a worker. May block.
std::vector<std::string> split_points(Database& database, Table table, std::size_t parts);

}  // namespace levee::rocks
