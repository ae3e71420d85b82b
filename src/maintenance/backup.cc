#include "maintenance/backup.h"

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "engines/rocksdb/backup/frozen_database.h"
#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/files/permissions.h"
#include "maintenance/backup_directory.h"
#include "maintenance/erasure_ledger.h"
#include "stores/inventory.h"
#include "wire/schema.h"

namespace levee::maintenance {
namespace {

using rocks::BackupSet;

constexpr std::int64_t kMaxKeptBackups = 1'000'000;

// The two backup sets of a directory, locked against other backups.
struct BackupSets {
  rocks::FileLock lock;
  BackupSet data;
  BackupSet others;
};

Result<BackupSets> open_backup_sets(const std::filesystem::path& directory) {
  std::error_code ignored;
  if (!exists(directory / kBackupMarker, ignored) && !LEVEE_TRY(is_missing_or_empty(directory))) {
    return fail(Code::kFailedPrecondition,
                "{} holds other files than Levee's backups: name a new or empty folder",
                directory.string());
  }
  LEVEE_TRY(rocks::create_folder(directory));

  const Failure busy =
      fail(Code::kFailedPrecondition, "another backup is writing to {}", directory.string());
  rocks::FileLock lock = LEVEE_TRY(rocks::lock_file(directory / kBackupMarker, busy));
  BackupSet data = LEVEE_TRY(BackupSet::open(directory / kDataSetFolder));
  BackupSet others = LEVEE_TRY(BackupSet::open(directory / kOthersSetFolder));

  rocks::make_private(directory,
                      {kBackupMarker, kDataSetFolder, kOthersSetFolder, kErasuresFolder});
  LEVEE_TRY(rocks::sync_folder(directory));
  return BackupSets{std::move(lock), std::move(data), std::move(others)};
}

std::uint64_t bytes_under(const std::filesystem::path& directory) {
  std::uint64_t bytes = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(
           directory, std::filesystem::directory_options::skip_permission_denied, error);
       entry != end(entry); entry.increment(error)) {
    const std::uintmax_t size = entry->file_size(error);
    bytes += error ? 0 : size;
  }
  return bytes;
}

Result<std::vector<std::unique_ptr<rocksdb::DB>>> freeze(stores::Opener& opener,
                                                         const stores::StoreInventory& inventory) {
  std::vector<std::shared_ptr<rocks::Database>> databases;
  databases.reserve(inventory.folders.size());
  for (const std::filesystem::path& folder : inventory.folders) {
    databases.push_back(LEVEE_TRY(opener.open_folder(folder)));
  }

  auto views = LEVEE_TRY(rocks::freeze_together(databases));
  if (LEVEE_TRY(stores::take_inventory(opener)) != inventory) {
    return fail(Code::kUnavailable, "a migration began or ended at that very moment: try again");
  }
  return views;
}

// A stopped store is copied as it is, so its folders may be in older formats.
Result<> note_formats(const stores::StoreInventory& inventory, v1::BackupLabel& label) {
  std::set<int> formats;
  for (const std::filesystem::path& folder : inventory.folders) {
    formats.insert(LEVEE_TRY(rocks::check_format(folder)).value_or(rocks::kFormatVersion));
  }

  label.set_storage_format(*formats.rbegin());
  label.set_formats_behind(*formats.rbegin() - *formats.begin());
  return {};
}

// Copies the data folder last, because its label names the other copies and so completes the
// backup.
Result<v1::Backup> copy_folders(stores::Opener& opener, const stores::StoreInventory& inventory,
                                Time now, BackupSets& sets, const BackupSet::Progress& progress) {
  const auto views = LEVEE_TRY(freeze(opener, inventory));

  v1::BackupLabel label;
  LEVEE_TRY(note_formats(inventory, label));
  wire::set_time(*label.mutable_taken(), now);
  label.set_data_path(inventory.folders.front());
  label.mutable_left_out()->Assign(inventory.left_out.begin(), inventory.left_out.end());

  std::uint64_t bytes = 0;
  for (std::size_t index = 1; index < views.size(); ++index) {
    const BackupSet::Copy copy = LEVEE_TRY(sets.others.add(*views[index], "", progress));
    v1::BackupLabel::OtherFolder& other = *label.add_other_folders();
    other.set_path(inventory.folders[index]);
    other.set_number(copy.number);
    bytes += copy.bytes;
  }
  const BackupSet::Copy copy =
      LEVEE_TRY(sets.data.add(*views.front(), label.SerializeAsString(), progress));

  v1::Backup backup;
  backup.set_number(copy.number);
  *backup.mutable_taken() = label.taken();
  backup.set_bytes(bytes + copy.bytes);
  *backup.mutable_left_out() = label.left_out();
  for (const std::filesystem::path& folder : inventory.folders) {
    backup.add_folders(folder.string());
  }
  return backup;
}

Result<> verify_backup(const BackupSets& sets, BackupSet::Number number) {
  const v1::BackupLabel label = LEVEE_TRY(read_label(sets.data, number));
  for (const v1::BackupLabel::OtherFolder& other : label.other_folders()) {
    LEVEE_TRY(sets.others.verify(other.number()));
  }
  return sets.data.verify(number);
}

// Also removes the copies of other folders that failed backups left behind.
Result<> keep_newest(BackupSets& sets, std::size_t count) {
  std::vector<BackupSet::Number> numbers = sets.data.numbers();
  std::ranges::reverse(numbers);

  std::set<BackupSet::Number> others_kept;
  std::size_t kept = 0;
  for (const BackupSet::Number number : numbers) {
    if (kept == count) {
      LEVEE_TRY(sets.data.remove(number));
    } else if (const Result<v1::BackupLabel> label = read_label(sets.data, number)) {
      ++kept;
      for (const v1::BackupLabel::OtherFolder& other : label->other_folders()) {
        others_kept.insert(other.number());
      }
    }
  }

  for (const BackupSet::Number number : sets.others.numbers()) {
    if (!others_kept.contains(number)) {
      LEVEE_TRY(sets.others.remove(number));
    }
  }
  return {};
}

}  // namespace

Result<> check_backup_request(const v1::StartBackupRequest& request) {
  if (!request.directory().starts_with('/') || request.directory().contains('\0')) {
    return invalid("directory must be an absolute path, got {}", quote(request.directory()));
  }
  return request.has_keep() ? check_range("keep", request.keep(), 1, kMaxKeptBackups) : Result<>();
}

Result<v1::Backup> take_backup(stores::Opener& opener, const Clock& clock,
                               const v1::StartBackupRequest& request,
                               const BackupProgress& progress) {
  const stores::StoreInventory inventory = LEVEE_TRY(stores::take_inventory(opener));
  if (!inventory.has_embedded_store) {
    return fail(Code::kFailedPrecondition,
                "nothing of this node is embedded: back up {} with their own tools",
                absl::StrJoin(inventory.left_out, " and "));
  }

  BackupSets sets = LEVEE_TRY(open_backup_sets(request.directory()));
  LEVEE_TRY(share_ledger(opener, request.directory()));

  const std::uint64_t before = bytes_under(request.directory());
  v1::Backup backup = LEVEE_TRY(copy_folders(opener, inventory, clock.now(), sets, progress));

  // The directory also grows by its own records, which are no part of the backup.
  const std::uint64_t growth = std::max(bytes_under(request.directory()), before) - before;
  backup.set_new_bytes(std::min(growth, backup.bytes()));

  if (request.verify()) {
    LEVEE_TRY(verify_backup(sets, backup.number()));
  }
  if (request.has_keep()) {
    LEVEE_TRY(keep_newest(sets, request.keep()));
  }
  return backup;
}

Result<v1::Backup> back_up_stopped_store(const std::string& data,
                                         const v1::StartBackupRequest& request,
                                         const BackupProgress& progress) {
  LEVEE_TRY(check_backup_request(request));

  SystemClock clock;
  Metrics metrics;
  stores::Opener opener({.data = data}, clock, metrics, {.is_read_only = true});
  return take_backup(opener, clock, request, progress);
}

}  // namespace levee::maintenance
