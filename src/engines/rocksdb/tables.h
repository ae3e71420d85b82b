#pragma once

#include <bitset>
#include <vector>

#include <rocksdb/db.h>

#include "base/clock.h"
#include "engines/rocksdb/memory_budget.h"

namespace levee::rocks {

// The column families, as docs/storage-format.md describes them.
enum class Table { kState, kMessages, kPurges, kChanges, kNonces, kQueue };

// Some tables, each by its position in Table.
using TableSet = std::bitset<16>;

// Whether flushes or compactions have fallen so far behind that writes should slow down. RocksDB
// itself stalls every write only at about twice that backlog. It may block for a moment.
bool is_congested(rocksdb::DB& database, rocksdb::ColumnFamilyHandle& table);

// How each table is tuned, merged and expired, in the order of Table.
std::vector<rocksdb::ColumnFamilyDescriptor> describe_tables(const Clock& clock,
                                                             const MemoryBudget& memory);

// RocksDB's defaults, but for what those tables need of their database.
rocksdb::DBOptions options_for_tables();

}  // namespace levee::rocks
