#pragma once

#include <span>

#include "engines/rocksdb/database.h"
#include "messages/store.h"

// Bulk loading: rows are written to a table file that RocksDB then ingests. This skips the log, the
// memtable and most compaction.
namespace levee::rocks {

// Whether the rows are in key order, and are enough to be worth a file.
bool suits_ingestion(std::span<const messages::ChannelWrites> writes);

// Adds only the rows, which must suit ingestion, and replaces nothing newer. Blocks until they are
// durable. If it returns false, the rows may or may not be stored: write them the usual way.
bool ingest_rows(Database& database, std::span<const messages::ChannelWrites> writes);

}  // namespace levee::rocks
