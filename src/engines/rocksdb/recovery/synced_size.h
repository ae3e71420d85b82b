#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include <rocksdb/file_system.h>

// RocksDB can't tell a log that has lost its end from one that ended there. So each write-ahead log
// and each manifest has a size file beside it, which says how many of its bytes have been synced.
//
// A size file is written after the sync, so its size is never too high. The size file of a
// write-ahead log is not synced itself: after a loss of power it may be too low, or unreadable.
namespace levee::rocks {

// Wraps `base`, so that each log and manifest that is written gets a size file.
std::shared_ptr<rocksdb::FileSystem> with_size_files(
    const std::shared_ptr<rocksdb::FileSystem>& base);

// Returns the synced sizes by the name of the log or manifest, whether or not that file exists.
// Leaves out a damaged size file.
std::map<std::string, std::uint64_t> read_synced_sizes(rocksdb::FileSystem& disk,
                                                       const std::filesystem::path& files);

// Removes the size files whose log or manifest is gone. Call it only after an inventory has found
// no needed file missing.
void remove_stale_size_files(rocksdb::FileSystem& disk, const std::filesystem::path& files);

}  // namespace levee::rocks
