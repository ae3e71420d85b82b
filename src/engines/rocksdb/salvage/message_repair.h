#pragma once

#include <string>
#include <string_view>

#include "engines/rocksdb/database.h"

namespace levee::rocks {

// Makes history consistent after some of its records were lost: deletes again the rows that purges
// hide, and raises the high water above every ID that remains and every one drawn by `last_use`.
// Returns the time of the newest send, edit or delete that remains, if any does. Blocks.
Result<std::optional<Time>> repair_history(Database& database, Time last_use);

// A key of the table as an operator would look for its record.
std::string describe_key(Table table, std::string_view key);

}  // namespace levee::rocks
