#pragma once

#include <cstdint>
#include <filesystem>

#include <rocksdb/file_system.h>

#include "base/result.h"

// RocksDB keeps both its write-ahead logs and its manifest as log files: records with checksums,
// which are only ever appended.
namespace levee::rocks {

struct LogExtent {
  std::uint64_t size = 0;

  // Where the last record before any damage ends.
  std::uint64_t intact_bytes = 0;

  // Whether a further record begins after the damage.
  bool has_later_record = false;
};

// Reads the whole file, and compares each record with its checksum.
Result<LogExtent> measure_log(rocksdb::FileSystem& disk, const std::filesystem::path& file);

}  // namespace levee::rocks
