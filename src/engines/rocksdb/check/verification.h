#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "engines/rocksdb/database.h"

// Checks of a whole database for damage. They block, and call `report` for each problem.
namespace levee::rocks {

using ProblemCallback = std::function<void(std::string problem)>;

// Checks every table file against its checksums.
void verify_checksums(Database& database, const ProblemCallback& report);

// Checks every record outside the queue's table against its format. Returns how many it read.
std::uint64_t verify_message_records(Database& database, const ProblemCallback& report);

// The same, but erases the records that are damaged.
Result<> erase_damaged_message_records(Database& database, const ProblemCallback& report);

}  // namespace levee::rocks
