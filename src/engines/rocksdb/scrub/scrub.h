#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>

#include "engines/rocksdb/database.h"

// A scrub removes dead records from a database's folder: from its table files, its logs and its
// manifest. docs/storage-format.md describes it. These calls block.
namespace levee::rocks {

// Returns once no file holds a record that was dead when the call began, which takes as long as a
// backup or a read keeps an old file in use. Reads and writes go on meanwhile. It gives the size of
// the table files that it wrote, and notes `now` as the time of the last scrub.
//
// It compacts on the caller's thread, and notices a stop between two compactions. After a stop, a
// failure or a crash, the next scrub doesn't repeat what this one has done.
Result<std::uint64_t> scrub(Database& database, Time now, const std::stop_token& stop = {});

// When the last scrub that ended began. Nothing if none has been noted.
Result<std::optional<Time>> last_scrub(Database& database);
Result<> note_scrub(Database& database, Time began);

}  // namespace levee::rocks
