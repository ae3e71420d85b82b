#pragma once

#include <string>
#include <string_view>

#include "engines/rocksdb/database.h"

namespace levee::rocks {

// Makes history consistent after some of its records were lost. Deletes the purged rows again, and
// raises the high-water mark above every ID that remains and every ID generated up to `last_use`.
// Returns the time of the newest send, edit or delete that remains, if any does. Blocks.
Result<std::optional<Time>> repair_history(Database& database, Time last_use);

// Describes a key of the table in terms that let an operator find its record.
std::string describe_key(Table table, std::string_view key);

}  // namespace levee::rocks
