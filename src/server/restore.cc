#include "server/restore.h"

#include <absl/strings/str_join.h>

#include "engines/rocksdb/files/format_file.h"
#include "server/backup_folder.h"
#include "server/layout.h"

namespace levee::server {
namespace {

namespace fs = std::filesystem;

// Inside the restored data folder: the node's other folders, and its own until all is there.
constexpr std::string_view kOtherFolders = "folders";
constexpr std::string_view kStaging = "restoring";

struct Restoration {
  fs::path directory;
  rocks::BackupSet data_shelf;
  rocks::BackupSet::Number number = 0;
  v1::BackupLabel label;
};

// An older backup never stands in for a damaged one, unless it is asked for.
Result<Restoration> choose_backup(const fs::path& directory, std::optional<std::int64_t> wanted) {
  if (std::error_code ignored; !exists(directory / kBackupMarker, ignored)) {
    return fail(Code::kNotFound, "there is no Levee backup in {}", directory.string());
  }

  rocks::BackupSet shelf = LEVEE_TRY(rocks::BackupSet::open_to_read(directory / kDataShelf));
  const std::vector<rocks::BackupSet::Number> numbers = shelf.numbers();
  if (numbers.empty()) {
    return fail(Code::kNotFound, "no backup in {} was completed", directory.string());
  }

  const auto chosen = std::ranges::find(numbers, wanted.value_or(numbers.back()));
  if (chosen == numbers.end()) {
    return fail(Code::kNotFound, "{} has no backup {}, only {}", directory.string(), *wanted,
                absl::StrJoin(numbers, ", "));
  }

  v1::BackupLabel label = LEVEE_TRY(read_label(shelf, *chosen));
  return Restoration{directory, std::move(shelf), *chosen, std::move(label)};
}

v1::RestoreReport plan_restoration(const Restoration& chosen, const fs::path& data) {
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

// Without this, a restored folder would lead a server to the folders that were backed up.
Result<v1::StoreLayout> redirect_folder(const fs::path& folder, const v1::RestoreReport& report) {
  NewUrls new_urls;
  for (const v1::RestoreReport::Folder& each : report.folders()) {
    new_urls[url_of_folder(each.from())] = url_of_folder(each.to());
  }

  SystemClock clock;
  Metrics metrics;
  Stores stores({.data = folder}, clock, metrics);
  return redirect_notes(stores, new_urls);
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

Result<v1::RestoreReport> restore_folders(const Restoration& chosen, const fs::path& data) {
  v1::RestoreReport report = plan_restoration(chosen, data);
  LEVEE_TRY(rocks::mark_unfinished_restore(data));

  for (int index = 0; index < chosen.label.other_folders_size(); ++index) {
    const auto shelf = LEVEE_TRY(rocks::BackupSet::open_to_read(chosen.directory / kOthersShelf));
    const fs::path folder = report.folders(index + 1).to();
    LEVEE_TRY(shelf.restore(chosen.label.other_folders(index).number(), folder));
    LEVEE_TRY(redirect_folder(folder, report));
  }

  LEVEE_TRY(chosen.data_shelf.restore(chosen.number, data / kStaging));
  add_serve_arguments(report, LEVEE_TRY(redirect_folder(data / kStaging, report)));

  std::error_code error;
  fs::rename(data / kStaging / rocks::kDatabaseFolder, data / rocks::kDatabaseFolder, error);
  if (error) {
    return fail(Code::kUnavailable, "can't write to {}: {}", data.string(), error.message());
  }
  fs::remove_all(data / kStaging, error);

  LEVEE_TRY(rocks::sync_folder(data));
  LEVEE_TRY(rocks::write_format(data));
  return report;
}

// Of two restores into one folder, only one can create the staging folder.
Result<> claim_folder(const fs::path& data) {
  const Failure taken =
      fail(Code::kFailedPrecondition,
           "{} isn't empty, and a restore overwrites nothing: name a new folder", data.string());
  if (!LEVEE_TRY(is_vacant(data))) {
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
  const fs::path folder = LEVEE_TRY(full_path(data));
  const Restoration chosen = LEVEE_TRY(choose_backup(directory, number));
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

}  // namespace levee::server
