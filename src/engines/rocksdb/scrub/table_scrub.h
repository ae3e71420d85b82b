#pragma once

#include <cstdint>
#include <stop_token>

#include "engines/rocksdb/database.h"

namespace levee::rocks {

// Compacts away the records that were dead in the table's files when the call began, or had expired
// by `now`. No snapshot may be older than their deaths. Returns the bytes that it wrote. Blocks.
Result<std::uint64_t> scrub_table(Database& database, Table table, Time now,
                                  const std::stop_token& stop);

}  // namespace levee::rocks
