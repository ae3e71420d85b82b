#include "engines/rocksdb/backup/backup_set.h"

#include <algorithm>

#include <rocksdb/db.h>
#include <xxhash.h>

#include "base/bytes.h"
#include "engines/rocksdb/files/format_file.h"

namespace levee::rocks {
namespace {

constexpr std::uint64_t kProgressStepBytes = 1 << 20;

// RocksDB keeps a checksum of every file, but none of the label.
std::int64_t checksum_of(std::string_view label) {
  return static_cast<std::int64_t>(XXH3_64bits(label.data(), label.size()));
}

template <class Engine>
Result<std::unique_ptr<Engine>> open_engine(const std::filesystem::path& folder) {
  rocksdb::BackupEngineOptions options(folder);
  options.callback_trigger_interval_size = kProgressStepBytes;

  Engine* engine = nullptr;
  const rocksdb::Status status = Engine::Open(options, rocksdb::Env::Default(), &engine);
  if (!status.ok()) {
    return fail(Code::kUnavailable, "can't open the backups in {}: {}", folder.string(),
                status.ToString());
  }
  return std::unique_ptr<Engine>(engine);
}

}  // namespace

Result<BackupSet> BackupSet::open(const std::filesystem::path& folder) {
  auto engine = LEVEE_TRY(open_engine<rocksdb::BackupEngine>(folder));

  BackupSet backup_set;
  backup_set.folder_ = folder;
  backup_set.writer_ = engine.get();
  backup_set.engine_ = std::move(engine);
  return backup_set;
}

Result<BackupSet> BackupSet::open_to_read(const std::filesystem::path& folder) {
  BackupSet backup_set;
  backup_set.folder_ = folder;
  backup_set.engine_ = LEVEE_TRY(open_engine<rocksdb::BackupEngineReadOnly>(folder));
  return backup_set;
}

Result<BackupSet::Copy> BackupSet::add(rocksdb::DB& database, std::string_view label,
                                       const Progress& progress) {
  rocksdb::CreateBackupOptions options;
  options.progress_callback = [&] {
    if (!progress(kProgressStepBytes)) {
      writer_->StopBackup();
    }
  };

  const std::string metadata = ByteWriter().ascending(checksum_of(label)).raw(label).take();
  Number number = 0;
  const rocksdb::Status status =
      writer_->CreateNewBackupWithMetadata(options, &database, metadata, &number);
  if (!status.ok()) {
    return fail(Code::kUnavailable, "can't copy {} to {}: {}", database.GetName(), folder_.string(),
                status.ToString());
  }
  return find(number);
}

Result<> BackupSet::remove(Number number) {
  if (const rocksdb::Status status = writer_->DeleteBackup(number); !status.ok()) {
    return fail(Code::kUnavailable, "can't remove backup {} from {}: {}", number, folder_.string(),
                status.ToString());
  }
  return {};
}

std::vector<BackupSet::Number> BackupSet::numbers() const {
  std::vector<Number> found;
  engine_->GetCorruptedBackups(&found);

  std::vector<rocksdb::BackupInfo> intact;
  engine_->GetBackupInfo(&intact);
  for (const rocksdb::BackupInfo& each : intact) {
    found.push_back(each.backup_id);
  }

  std::ranges::sort(found);
  return found;
}

Result<BackupSet::Copy> BackupSet::find(Number number) const {
  rocksdb::BackupInfo info;
  LEVEE_TRY(to_result(number, engine_->GetBackupInfo(number, &info)));

  ByteReader metadata(info.app_metadata);
  const std::int64_t checksum = metadata.ascending();
  const std::string_view label = metadata.rest();
  if (!metadata.ok() || checksum != checksum_of(label)) {
    LEVEE_TRY(to_result(number, rocksdb::Status::Corruption("its label has changed")));
  }
  return Copy{number, info.size, std::string(label)};
}

Result<> BackupSet::verify(Number number) const {
  return to_result(number, engine_->VerifyBackup(number, /*verify_with_checksum=*/true));
}

Result<> BackupSet::restore(Number number, const std::filesystem::path& data_folder,
                            int format) const {
  LEVEE_TRY(create_folder(data_folder));

  // After a failure an engine keeps copying until it is closed, so this call opens its own engine.
  const auto engine = LEVEE_TRY(open_engine<rocksdb::BackupEngineReadOnly>(folder_));
  const std::string files = data_folder / kDatabaseFolder;
  LEVEE_TRY(to_result(number, engine->RestoreDBFromBackup(number, files, files)));
  return write_format(data_folder, format);
}

Result<> BackupSet::to_result(Number number, const rocksdb::Status& status) const {
  if (status.ok()) {
    return {};
  }

  const bool is_damage = status.IsCorruption() || status.IsNotFound();
  return fail(Code::kUnavailable, "backup {} in {} {}: {}", number, folder_.string(),
              is_damage ? "is damaged" : "can't be used", status.ToString());
}

}  // namespace levee::rocks
