#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <rocksdb/metadata.h>

#include "base/result.h"
#include "engines/rocksdb/tables.h"

// Reads single table files, without their database. `tables` comes from `describe_tables`.
namespace levee::rocks {

using TableDescriptors = std::span<const rocksdb::ColumnFamilyDescriptor>;

// Compares all of the file with its checksums. `listed` is the manifest's entry, if there is one.
bool is_intact_table_file(const std::filesystem::path& file,
                          const rocksdb::LiveFileMetaData* listed, TableDescriptors tables);

// Records that can't be read, between two that can. An absent key is that end of the file.
struct Gap {
  std::optional<std::string> after;
  std::optional<std::string> before;
};

struct SalvagedRecords {
  Table table = Table::kState;
  std::uint64_t records = 0;
  std::vector<Gap> gaps;
};

// Whether the table's salvaged records are written as merge operands, which give the right result
// in any order.
constexpr bool is_salvaged_as_merges(Table table) {
  return table == Table::kMessages || table == Table::kPurges;
}

// Writes the records that can be read, if there are any, to the new table file `salvaged`. The
// deletions that the damaged file held are lost. Returns nothing if it can't be opened at all.
Result<std::optional<SalvagedRecords>> salvage_table_file(const std::filesystem::path& damaged,
                                                          const std::filesystem::path& salvaged,
                                                          TableDescriptors tables);

// Writes a file that belongs to the table, and adds no record to it.
Result<> write_blank_table_file(const std::filesystem::path& file, Table table,
                                TableDescriptors tables);

}  // namespace levee::rocks
