#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <rocksdb/file_system.h>
#include <rocksdb/metadata.h>

#include "engines/rocksdb/recovery/read_limits.h"

namespace levee::rocks {

// The files that a stopped database needs, compared with those that it has.
struct Inventory {
  // A sentence for each file that is missing, or lacks bytes that had been synced. With any of
  // these, opening the database would lose acknowledged writes.
  std::vector<std::string> losses;

  // For each log or manifest whose last write was torn by a loss of power, where its intact part
  // ends.
  ReadLimits torn_tails;

  // The manifest in use, unless it is among the losses.
  std::optional<std::string> manifest;
  std::vector<rocksdb::LiveFileMetaData> table_files;

  // The write-ahead logs that exist, and may hold what no table file does.
  std::vector<std::string> logs;
};

// `files` is RocksDB's own folder, whose lock the caller must hold. Reads the logs and the manifest
// in full, and changes nothing.
Inventory take_inventory(const std::shared_ptr<rocksdb::FileSystem>& disk,
                         const std::filesystem::path& files);

}  // namespace levee::rocks
