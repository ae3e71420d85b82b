#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "engines/rocksdb/database.h"

// Reading a whole database for damage. These block, and call `report` for each thing that is wrong.
namespace levee::rocks {

using Report = std::function<void(std::string problem)>;

// Every table file against its checksums.
void verify_checksums(Database& database, const Report& report);

// Every record outside the queue's table against its format. Returns how many it read.
std::uint64_t verify_message_records(Database& database, const Report& report);

// The same, but erases the records that are damaged.
Result<> erase_damaged_message_records(Database& database, const Report& report);

}  // namespace levee::rocks
