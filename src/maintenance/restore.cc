#include "maintenance/restore.h"

#include <absl/strings/str_join.h>

#include "engines/rocksdb/files/format_file.h"
#include "maintenance/backup_directory.h"
#include "maintenance/erasure_ledger.h"
#include "stores/data_folder.h"
#include "stores/layout.h"
#include "stores/url.h"
#include "wire/schema.h"

namespace levee::maintenance {
namespace {

namespace fs = std::filesystem;

// Subfolders of the restored data folder. The first holds the node's other folders. The second
// holds the data folder's own files until everything has been restored.
constexpr std::string_view kOtherFolders = "folders";
constexpr std::string_view kStaging = "restoring";

struct ChosenBackup {
  fs::path directory;
  rocks::BackupSet data_set;
  rocks::BackupSet::Number number = 0;
  v1::BackupLabel label;
};

// If the newest backup is damaged, this never falls back to an older one. That must be asked for.
Result<ChosenBackup> choose_backup(const fs::path& directory, std::optional<std::int64_t> wanted) {
  if (std::error_code ignored; !exists(directory / kBackupMarker, ignored)) {
    return fail(Code::kNotFound, "there is no Levee backup in {}", directory.string());
  }

  rocks::BackupSet backup_set =
      LEVEE_TRY(rocks::BackupSet::open_to_read(directory / kDataSetFolder));
  const std::vector<rocks::BackupSet::Number> numbers = backup_set.numbers();
  if (numbers.empty()) {
    return fail(Code::kNotFound, "no backup in {} was completed", directory.string());
  }

  const auto chosen = std::ranges::find(numbers, wanted.value_or(numbers.back()));
  if (chosen == numbers.end()) {
    return fail(Code::kNotFound, "{} has no backup {}, only {}", directory.string(), *wanted,
                absl::StrJoin(numbers, ", "));
  }

  v1::BackupLabel label = LEVEE_TRY(read_label(backup_set, *chosen));
  return ChosenBackup{directory, std::move(backup_set), *chosen, std::move(label)};
}

v1::RestoreReport plan_restore(const ChosenBackup& chosen, const fs::path& data) {
  v1::RestoreReport report;
  report.set_number(chosen.number);
  *report.mutable_taken() = chosen.label.taken();
  *report.mutable_left_out() = chosen.label.left_out();

  const auto add_folder = [&](const std::string& from, const fs::path& to) {
    v1::RestoreReport::Folder& folder = *report.add_folders();
    folder.set_from(from);
    folder.set_to(to.string());
  };
  add_folder(chosen.label.data_path(), data);
  for (const v1::BackupLabel::OtherFolder& other : chosen.label.other_folders()) {
    add_folder(other.path(), data / kOtherFolders / std::to_string(report.folders_size()));
  }
  return report;
}

// Without this, a restored folder would still point a server to the original folders.
Result<v1::StoreLayout> redirect_folder(const fs::path& folder, const v1::RestoreReport& report) {
  stores::NewUrls new_urls;
  for (const v1::RestoreReport::Folder& each : report.folders()) {
    new_urls[stores::url_of_folder(each.from())] = stores::url_of_folder(each.to());
  }

  SystemClock clock;
  Metrics metrics;
  stores::Opener opener({.data = folder}, clock, metrics);
  return stores::redirect_notes(opener, new_urls);
}

Result<std::size_t> note_later_erasures(const fs::path& folder, const ChosenBackup& chosen) {
  const Time taken = LEVEE_TRY(wire::to_time("the backup's time", chosen.label.taken()));

  SystemClock clock;
  Metrics metrics;
  stores::Opener opener({.data = folder}, clock, metrics);
  return inherit_ledger(opener, chosen.directory, taken);
}

void add_serve_arguments(v1::RestoreReport& report, const v1::StoreLayout& layout) {
  const auto add = [&](const std::string& flag, const std::string& value) {
    report.add_serve_arguments(flag);
    report.add_serve_arguments(value);
  };

  add("--data", report.folders(0).to());
  if (!layout.messages_url().empty()) {
    add("--messages", layout.messages_url());
  }
  for (const v1::StoreLayout::Tier& tier : layout.tiers()) {
    add("--queue", tier.name() + "=" + tier.url());
  }
}

Result<v1::RestoreReport> restore_folders(const ChosenBackup& chosen, const fs::path& data) {
  v1::RestoreReport report = plan_restore(chosen, data);
  LEVEE_TRY(rocks::mark_unfinished_restore(data));

  // Redirecting a folder opens it, which upgrades it from this format.
  const int format = chosen.label.storage_format() - chosen.label.formats_behind();

  for (int index = 0; index < chosen.label.other_folders_size(); ++index) {
    const auto backup_set =
        LEVEE_TRY(rocks::BackupSet::open_to_read(chosen.directory / kOthersSetFolder));
    const fs::path folder = report.folders(index + 1).to();
    LEVEE_TRY(backup_set.restore(chosen.label.other_folders(index).number(), folder, format));
    LEVEE_TRY(redirect_folder(folder, report));
  }

  LEVEE_TRY(chosen.data_set.restore(chosen.number, data / kStaging, format));
  add_serve_arguments(report, LEVEE_TRY(redirect_folder(data / kStaging, report)));
  report.set_erasures(static_cast<int>(LEVEE_TRY(note_later_erasures(data / kStaging, chosen))));

  std::error_code error;
  fs::rename(data / kStaging / rocks::kDatabaseFolder, data / rocks::kDatabaseFolder, error);
  if (error) {
    return fail(Code::kUnavailable, "can't write to {}: {}", data.string(), error.message());
  }
  fs::remove_all(data / kStaging, error);

  LEVEE_TRY(rocks::sync_folder(data));
  LEVEE_TRY(rocks::write_format(data, rocks::kFormatVersion));
  return report;
}

// Of two restores into one folder, only one can create the staging folder.
Result<> claim_folder(const fs::path& data) {
  Failure taken =
      fail(Code::kFailedPrecondition,
           "{} isn't empty, and a restore overwrites nothing: name a new folder", data.string());
  if (!LEVEE_TRY(is_missing_or_empty(data))) {
    return taken;
  }
  LEVEE_TRY(rocks::create_folder(data));
  rocks::make_store_private(data);

  std::error_code error;
  if (fs::create_directory(data / kStaging, error)) {
    return {};
  }
  return error ? fail(Code::kUnavailable, "can't write to {}: {}", data.string(), error.message())
               : taken;
}

}  // namespace

Result<v1::RestoreReport> restore_backup(const std::string& directory,
                                         std::optional<std::int64_t> number,
                                         const std::string& data) {
  const fs::path folder = LEVEE_TRY(stores::full_path(data));
  const ChosenBackup chosen = LEVEE_TRY(choose_backup(directory, number));
  LEVEE_TRY(claim_folder(folder));

  Result<v1::RestoreReport> report = restore_folders(chosen, folder);
  if (!report) {
    std::error_code ignored;
    for (const std::string_view made : std::initializer_list<std::string_view>{
             kOtherFolders, kStaging, rocks::kDatabaseFolder, "FORMAT.new", "FORMAT"}) {
      fs::remove_all(folder / made, ignored);
    }
  }
  return report;
}

}  // namespace levee::maintenance
