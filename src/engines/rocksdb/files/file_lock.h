#pragma once

#include <filesystem>
#include <memory>

#include <rocksdb/env.h>

#include "base/result.h"

namespace levee::rocks {

// Whether opening or locking failed because someone holds the lock.
bool is_locked_out(const rocksdb::Status& status);

struct Unlock {
  void operator()(rocksdb::FileLock* lock) const;
};

using FileLock = std::unique_ptr<rocksdb::FileLock, Unlock>;

// Takes the same kind of lock as RocksDB, and creates the file if necessary. The lock also excludes
// other callers in this process. Fails with `if_held` if it is already held.
Result<FileLock> lock_file(const std::filesystem::path& file, const Failure& if_held);

// Takes the lock that an open database holds on its data folder.
Result<FileLock> lock_store(const std::filesystem::path& folder);
Failure store_in_use(const std::filesystem::path& folder);

}  // namespace levee::rocks
