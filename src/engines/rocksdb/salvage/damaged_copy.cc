#include "engines/rocksdb/salvage/damaged_copy.h"

#include <rocksdb/env.h>

#include "engines/rocksdb/files/file_lock.h"
#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/recovery/file_names.h"

namespace levee::rocks {

namespace fs = std::filesystem;

Result<fs::path> keep_damaged_copy(const fs::path& folder) {
  const FileLock lock = LEVEE_TRY(lock_store(folder));

  std::error_code error;
  fs::path copy;
  for (int number = 1; copy.empty() || exists(copy, error); ++number) {
    copy = folder / fmt::format("damaged-{}", number);
  }
  LEVEE_TRY(create_folder(copy / kDatabaseFolder));

  const fs::directory_iterator files(folder / kDatabaseFolder, error);
  if (error && error != std::errc::no_such_file_or_directory) {
    return fail(Code::kUnavailable, "can't list {}: {}", folder.string(), error.message());
  }

  // LOCK is skipped, because closing it after reading it would release the lock.
  for (const fs::directory_entry& entry : files) {
    if (entry.is_regular_file(error) && entry.path().filename() != "LOCK") {
      LEVEE_TRY(clone_file(entry.path(), copy / kDatabaseFolder));
    }
  }

  LEVEE_TRY(sync_folder(copy / kDatabaseFolder));
  LEVEE_TRY(clone_file(folder / kFormatFile, copy));
  LEVEE_TRY(sync_folder(copy));
  LEVEE_TRY(sync_folder(folder));
  return copy;
}

Result<> clone_file(const fs::path& file, const fs::path& folder) {
  rocksdb::Env& env = *rocksdb::Env::Default();
  const fs::path clone = folder / file.filename();

  rocksdb::Status status;
  if (is_table_file(file.filename().string())) {
    status = env.LinkFile(file, clone);
  } else {
    std::string bytes;
    ReadFileToString(&env, file, &bytes).PermitUncheckedError();
    status = WriteStringToFile(&env, bytes, clone, /*should_sync=*/true);
  }

  if (!status.ok()) {
    return fail(Code::kUnavailable, "can't copy {} to {}: {}", file.string(), folder.string(),
                status.ToString());
  }
  return {};
}

}  // namespace levee::rocks
