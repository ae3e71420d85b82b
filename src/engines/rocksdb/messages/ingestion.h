#pragma once

#include <span>

#include "engines/rocksdb/database.h"
#include "messages/store.h"

// Loading rows as a ready-made table file, which skips the log, the memtable and most compaction.
namespace levee::rocks {

// Whether there are enough rows to pay for a file, and in the order of their keys.
bool suits_ingestion(std::span<const messages::ChannelWrites> writes);

// Adds only the rows. They go in as merges, so they replace nothing newer. Blocks until they are
// durable. After false, which may leave them there or not, write them the usual way.
bool ingest_rows(Database& database, std::span<const messages::ChannelWrites> writes);

}  // namespace levee::rocks
