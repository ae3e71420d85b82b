#include "engines/rocksdb/backup/frozen_database.h"

#include <rocksdb/utilities/stackable_db.h>

namespace levee::rocks {
namespace {

class FrozenDatabase final : public rocksdb::StackableDB {
 public:
  // A read-only database refuses to disable file deletions, but deletes nothing anyway.
  explicit FrozenDatabase(const std::shared_ptr<Database>& database)
      : StackableDB(std::shared_ptr<rocksdb::DB>(database, &database->raw())),
        holds_files_(db_->DisableFileDeletions().ok()) {}

  ~FrozenDatabase() override {
    if (holds_files_) {
      db_->EnableFileDeletions(/*force=*/false).PermitUncheckedError();
    }
  }

  rocksdb::Status list_files() {
    const rocksdb::LiveFilesStorageInfoOptions without_flush{
        .include_checksum_info = true,
        .wal_size_for_flush = std::numeric_limits<std::uint64_t>::max(),
    };
    return db_->GetLiveFilesStorageInfo(without_flush, &files_);
  }

  // This is how a BackupEngine learns what to copy.
  rocksdb::Status GetLiveFilesStorageInfo(
      const rocksdb::LiveFilesStorageInfoOptions& /*options*/,
      std::vector<rocksdb::LiveFileStorageInfo>* files) override {
    *files = files_;
    return rocksdb::Status::OK();
  }

 private:
  const bool holds_files_;
  std::vector<rocksdb::LiveFileStorageInfo> files_;
};

}  // namespace

Result<std::vector<std::unique_ptr<rocksdb::DB>>> freeze_together(
    std::span<const std::shared_ptr<Database>> databases) {
  // Flushing first keeps the log short: backups share table files, but each copies the whole log.
  for (const std::shared_ptr<Database>& database : databases) {
    database->try_flush();
  }

  std::vector<std::unique_ptr<rocksdb::DB>> views;
  std::vector<WriteController::Pause> pauses;
  for (const std::shared_ptr<Database>& database : databases) {
    pauses.push_back(database->pause_writes());

    auto view = std::make_unique<FrozenDatabase>(database);
    if (const rocksdb::Status status = view->list_files(); !status.ok()) {
      return fail(Code::kUnavailable, "can't list the files of {}: {}", view->GetName(),
                  status.ToString());
    }
    views.push_back(std::move(view));
  }
  return views;
}

}  // namespace levee::rocks
