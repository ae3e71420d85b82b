#pragma once

#include <filesystem>
#include <string_view>

#include "engines/rocksdb/backup/backup_set.h"
#include "levee/v1/store_notes.pb.h"

// What a backup and a restore both know of a directory of backups.
namespace levee::server {

// An empty file that marks the directory, and that a backup locks.
inline constexpr std::string_view kBackupMarker = "LEVEE_BACKUP";

// The copies of the data folder, whose numbers are those of the backups, and of all other folders.
inline constexpr std::string_view kDataShelf = "data";
inline constexpr std::string_view kOthersShelf = "others";

Result<v1::BackupLabel> read_label(const rocks::BackupSet& data_shelf,
                                   rocks::BackupSet::Number number);

// Whether the folder is missing, or as empty as a fresh file system is.
Result<bool> is_vacant(const std::filesystem::path& folder);

}  // namespace levee::server
