#pragma once

#include <memory>

#include <rocksdb/file_system.h>

// A sync that makes a file longer must also write the file's size and its map of blocks. So a busy
// write-ahead log is padded with zeros ahead of its end, and most syncs only overwrite those.
//
// After a crash the padding is one more kind of torn tail: see Inventory.
namespace levee::rocks {

// Wraps `base`, so that each write-ahead log is padded while it is open.
std::shared_ptr<rocksdb::FileSystem> with_padded_logs(
    const std::shared_ptr<rocksdb::FileSystem>& base);

}  // namespace levee::rocks
