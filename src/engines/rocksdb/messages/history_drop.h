#pragma once

#include "engines/rocksdb/database.h"

namespace levee::rocks {

// Whether the database holds any message, purge, change record or nonce, or files that did; or any
// side record but the one that an upgrade writes.
bool has_history(Database& database);

// Removes all of those records, and the notes of every namespace that begins with one of the
// prefixes, from the files too. The queue, the high-water mark and other notes stay. Nothing may
// write messages meanwhile. After a crash or a failure, `has_history` stays true until a later call
// has finished. Blocks.
Result<> drop_history(Database& database, std::span<const std::string_view> namespace_prefixes);

}  // namespace levee::rocks
