#include "engines/rocksdb/files/file_lock.h"

#include "engines/rocksdb/files/format_file.h"

namespace levee::rocks {

// RocksDB has no status code for this, so the message has to be matched.
bool is_locked_out(const rocksdb::Status& status) {
  const std::string text = status.ToString();
  return status.IsIOError() &&
         (text.contains("While lock file") || text.contains("lock hold by current process"));
}

void Unlock::operator()(rocksdb::FileLock* lock) const {
  rocksdb::Env::Default()->UnlockFile(lock).PermitUncheckedError();
}

Result<FileLock> lock_file(const std::filesystem::path& file, const Failure& if_held) {
  rocksdb::FileLock* lock = nullptr;
  const rocksdb::Status status = rocksdb::Env::Default()->LockFile(file, &lock);
  if (is_locked_out(status)) {
    return if_held;
  }
  if (!status.ok()) {
    return fail(Code::kUnavailable, "can't lock {}: {}", file.string(), status.ToString());
  }
  return FileLock(lock);
}

Result<FileLock> lock_store(const std::filesystem::path& folder) {
  return lock_file(folder / kDatabaseFolder / "LOCK", store_in_use(folder));
}

Failure store_in_use(const std::filesystem::path& folder) {
  return fail(
      Code::kFailedPrecondition,
      "the data directory {} is in use by another Levee: stop it, or reach it with --server",
      folder.string());
}

}  // namespace levee::rocks
