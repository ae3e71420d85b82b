#pragma once

#include <string>
#include <vector>

#include "engines/rocksdb/database.h"

namespace levee::rocks {

// Rising keys that cut a table into parts of about equal size on disk: at most `parts` of them, and
// none so small that it isn't worth a worker. It may block.
std::vector<std::string> split_points(Database& database, Table table, std::size_t parts);

}  // namespace levee::rocks
