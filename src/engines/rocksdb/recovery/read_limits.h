#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include <rocksdb/file_system.h>

namespace levee::rocks {

// By a file's name, how many of its bytes may be read.
using ReadLimits = std::map<std::string, std::uint64_t>;

// The files of `plain`, of which some seem to end early when they are read from their start. This
// hides a torn record from RocksDB, and changes no file.
std::shared_ptr<rocksdb::FileSystem> with_read_limits(
    const std::shared_ptr<rocksdb::FileSystem>& plain, ReadLimits limits);

}  // namespace levee::rocks
