#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include <rocksdb/file_system.h>

namespace levee::rocks {

// Maps a file's name to the number of its bytes that may be read.
using ReadLimits = std::map<std::string, std::uint64_t>;

// Wraps `base`, so that a sequential read of a file ends at that file's limit. This hides a torn
// record from RocksDB, and changes no file.
std::shared_ptr<rocksdb::FileSystem> with_read_limits(
    const std::shared_ptr<rocksdb::FileSystem>& base, ReadLimits limits);

}  // namespace levee::rocks
