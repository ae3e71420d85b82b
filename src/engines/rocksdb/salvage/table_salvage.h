#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <rocksdb/metadata.h>

#include "base/result.h"
#include "engines/rocksdb/tables.h"

// Reading single table files, apart from their database. `tables` is from `describe_tables`.
namespace levee::rocks {

using TableDescriptors = std::span<const rocksdb::ColumnFamilyDescriptor>;

// Compares all of the file with its checksums. `listed` is the manifest's entry, if there is one.
bool is_sound_table_file(const std::filesystem::path& file, const rocksdb::LiveFileMetaData* listed,
                         TableDescriptors tables);

// Records that can't be read, between two that can. An absent key is that end of the file.
struct Gap {
  std::optional<std::string> after;
  std::optional<std::string> before;
};

struct Rescue {
  Table table = Table::kState;
  std::uint64_t records = 0;
  std::vector<Gap> gaps;
};

// Whether the table's rescued records are merge operands, which are right in any order.
constexpr bool is_rescued_as_merges(Table table) {
  return table == Table::kMessages || table == Table::kPurges;
}

// Writes the records that can be read to a new table file, if there are any. The deletions that the
// file held are lost. Gives nothing if it can't be opened at all.
Result<std::optional<Rescue>> rescue_table_file(const std::filesystem::path& damaged,
                                                const std::filesystem::path& rescued,
                                                TableDescriptors tables);

// Writes a file that belongs to the table, and adds no record to it.
Result<> write_blank_table_file(const std::filesystem::path& file, Table table,
                                TableDescriptors tables);

}  // namespace levee::rocks
