#include "server/backup.h"

#include <absl/strings/str_join.h>

#include "engines/rocksdb/backup/frozen_database.h"
#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/files/permissions.h"
#include "server/backup_folder.h"
#include "server/layout.h"

namespace levee::server {
namespace {

using rocks::BackupSet;

struct Shelves {
  rocks::FileLock lock;
  BackupSet data;
  BackupSet others;
};

Result<Shelves> open_shelves(const std::filesystem::path& directory) {
  std::error_code ignored;
  if (!exists(directory / kBackupMarker, ignored) && !LEVEE_TRY(is_vacant(directory))) {
    return fail(Code::kFailedPrecondition,
                "{} holds other files than Levee's backups: name a new or empty folder",
                directory.string());
  }
  LEVEE_TRY(rocks::create_folder(directory));

  const Failure busy =
      fail(Code::kFailedPrecondition, "another backup is writing to {}", directory.string());
  rocks::FileLock lock = LEVEE_TRY(rocks::lock_file(directory / kBackupMarker, busy));
  BackupSet data = LEVEE_TRY(BackupSet::open(directory / kDataShelf));
  BackupSet others = LEVEE_TRY(BackupSet::open(directory / kOthersShelf));

  rocks::make_private(directory, {kBackupMarker, kDataShelf, kOthersShelf});
  LEVEE_TRY(rocks::sync_folder(directory));
  return Shelves{std::move(lock), std::move(data), std::move(others)};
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

Result<std::vector<std::unique_ptr<rocksdb::DB>>> freeze(Stores& stores, const Holdings& holdings) {
  std::vector<std::shared_ptr<rocks::Database>> databases;
  databases.reserve(holdings.folders.size());
  for (const std::filesystem::path& folder : holdings.folders) {
    databases.push_back(LEVEE_TRY(stores.open_folder(folder)));
  }

  auto views = LEVEE_TRY(rocks::freeze_together(databases));
  if (LEVEE_TRY(find_holdings(stores)) != holdings) {
    return fail(Code::kUnavailable, "a migration began or ended at that very moment: try again");
  }
  return views;
}

// Copies the data folder last, since its label is what makes the others a backup.
Result<v1::Backup> copy_folders(Stores& stores, const Holdings& holdings, Time now,
                                Shelves& shelves, const BackupSet::Progress& progress) {
  const auto views = LEVEE_TRY(freeze(stores, holdings));

  v1::BackupLabel label;
  label.set_storage_format(rocks::kFormatVersion);
  wire::set_time(*label.mutable_taken(), now);
  label.set_data_path(holdings.folders.front());
  label.mutable_left_out()->Assign(holdings.left_out.begin(), holdings.left_out.end());

  std::uint64_t bytes = 0;
  for (std::size_t index = 1; index < views.size(); ++index) {
    const BackupSet::Copy copy = LEVEE_TRY(shelves.others.add(*views[index], "", progress));
    v1::BackupLabel::OtherFolder& other = *label.add_other_folders();
    other.set_path(holdings.folders[index]);
    other.set_number(copy.number);
    bytes += copy.bytes;
  }
  const BackupSet::Copy copy =
      LEVEE_TRY(shelves.data.add(*views.front(), label.SerializeAsString(), progress));

  v1::Backup backup;
  backup.set_number(copy.number);
  *backup.mutable_taken() = label.taken();
  backup.set_bytes(bytes + copy.bytes);
  *backup.mutable_left_out() = label.left_out();
  for (const std::filesystem::path& folder : holdings.folders) {
    backup.add_folders(folder.string());
  }
  return backup;
}

Result<> verify_backup(const Shelves& shelves, BackupSet::Number number) {
  const v1::BackupLabel label = LEVEE_TRY(read_label(shelves.data, number));
  for (const v1::BackupLabel::OtherFolder& other : label.other_folders()) {
    LEVEE_TRY(shelves.others.verify(other.number()));
  }
  return shelves.data.verify(number);
}

// Also removes the copies of other folders that failed backups left behind.
Result<> keep_newest(Shelves& shelves, std::size_t count) {
  std::vector<BackupSet::Number> numbers = shelves.data.numbers();
  std::ranges::reverse(numbers);

  std::set<BackupSet::Number> others_kept;
  std::size_t kept = 0;
  for (const BackupSet::Number number : numbers) {
    if (kept == count) {
      LEVEE_TRY(shelves.data.remove(number));
    } else if (const Result<v1::BackupLabel> label = read_label(shelves.data, number)) {
      ++kept;
      for (const v1::BackupLabel::OtherFolder& other : label->other_folders()) {
        others_kept.insert(other.number());
      }
    }
  }

  for (const BackupSet::Number number : shelves.others.numbers()) {
    if (!others_kept.contains(number)) {
      LEVEE_TRY(shelves.others.remove(number));
    }
  }
  return {};
}

}  // namespace

Result<v1::Backup> take_backup(Stores& stores, const Clock& clock,
                               const v1::StartBackupRequest& request,
                               const api::BackupHandlers::Progress& progress) {
  const Holdings holdings = LEVEE_TRY(find_holdings(stores));
  if (!holdings.has_embedded_store) {
    return fail(Code::kFailedPrecondition,
                "nothing of this node is embedded: back up {} with their own tools",
                absl::StrJoin(holdings.left_out, " and "));
  }

  Shelves shelves = LEVEE_TRY(open_shelves(request.directory()));
  const std::uint64_t before = bytes_under(request.directory());
  v1::Backup backup = LEVEE_TRY(copy_folders(stores, holdings, clock.now(), shelves, progress));

  // The directory also grows by its own records, which are no part of the backup.
  const std::uint64_t growth = std::max(bytes_under(request.directory()), before) - before;
  backup.set_new_bytes(std::min(growth, backup.bytes()));

  if (request.verify()) {
    LEVEE_TRY(verify_backup(shelves, backup.number()));
  }
  if (request.has_keep()) {
    LEVEE_TRY(keep_newest(shelves, request.keep()));
  }
  return backup;
}

Result<v1::Backup> back_up_stopped_store(const std::string& data,
                                         const v1::StartBackupRequest& request,
                                         const api::BackupHandlers::Progress& progress) {
  LEVEE_TRY(api::BackupHandlers::check(request));

  SystemClock clock;
  Metrics metrics;
  Stores stores({.data = data}, clock, metrics, {.is_read_only = true});
  return take_backup(stores, clock, request, progress);
}

}  // namespace levee::server
