#pragma once

#include <filesystem>
#include <string_view>

#include "engines/rocksdb/backup/backup_set.h"
#include "levee/v1/store_notes.pb.h"

// The layout of a directory of backups, which both a backup and a restore need.
namespace levee::maintenance {

// An empty file that marks the directory, and that a backup locks.
inline constexpr std::string_view kBackupMarker = "LEVEE_BACKUP";

// The directory has two backup sets. One holds the copies of the data folder, whose numbers are the
// backups' numbers. The other holds the copies of all other folders.
inline constexpr std::string_view kDataSetFolder = "data";
inline constexpr std::string_view kOthersSetFolder = "others";

// Holds a file for each erasure that the backed-up store has carried out.
inline constexpr std::string_view kErasuresFolder = "erasures";

Result<v1::BackupLabel> read_label(const rocks::BackupSet& data_set,
                                   rocks::BackupSet::Number number);

// The `lost+found` of a fresh file system doesn't count as content.
Result<bool> is_missing_or_empty(const std::filesystem::path& folder);

}  // namespace levee::maintenance
