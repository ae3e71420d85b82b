#include "maintenance/backup_directory.h"

#include "engines/rocksdb/files/format_file.h"

namespace levee::maintenance {

Result<v1::BackupLabel> read_label(const rocks::BackupSet& data_set,
                                   rocks::BackupSet::Number number) {
  v1::BackupLabel label;
  if (!label.ParseFromString(LEVEE_TRY(data_set.find(number)).label)) {
    return fail(Code::kFailedPrecondition, "backup {} has a label that Levee can't read", number);
  }
  if (label.storage_format() > rocks::kFormatVersion) {
    return fail(Code::kFailedPrecondition,
                "backup {} has storage format {}, and this Levee reads up to format {}", number,
                label.storage_format(), rocks::kFormatVersion);
  }
  return label;
}

Result<bool> is_missing_or_empty(const std::filesystem::path& folder) {
  std::error_code error;
  const std::filesystem::directory_iterator entries(folder, error);
  if (error && error != std::errc::no_such_file_or_directory) {
    return fail(Code::kFailedPrecondition, "can't use {}: {}", folder.string(), error.message());
  }

  return std::all_of(begin(entries), end(entries),
                     [](const auto& entry) { return entry.path().filename() == "lost+found"; });
}

}  // namespace levee::maintenance
