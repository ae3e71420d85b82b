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
// A size file is written after the sync, so it never says too much. That of a write-ahead log is
// not synced itself: after a loss of power it may say too little, or be unreadable.
namespace levee::rocks {

// The files of `plain`, with a size file kept for each log and manifest that is written.
std::shared_ptr<rocksdb::FileSystem> with_size_files(
    const std::shared_ptr<rocksdb::FileSystem>& plain);

// By the name of the log or manifest, whether that exists or not. Leaves out a damaged size file.
std::map<std::string, std::uint64_t> read_synced_sizes(rocksdb::FileSystem& disk,
                                                       const std::filesystem::path& files);

// Removes those whose log or manifest is gone. Call it only once none has been found missing.
void remove_stale_size_files(rocksdb::FileSystem& disk, const std::filesystem::path& files);

}  // namespace levee::rocks
