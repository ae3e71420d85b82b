#include "archive/reading/file_reports.h"

#include "archive/files/file_names.h"
#include "archive/reading/export_folders.h"

namespace levee::archive {

void FileReports::add(const FoundFile& file, const Result<>& read,
                      std::optional<std::uint64_t> number) {
  FileReport& report = reports_.emplace_back(FileReport{.file = file, .number = number});
  if (read) {
    return;
  }

  const Error& error = read.error();
  if (number && error.code == Code::kFailedPrecondition) {
    staging_.state_of(*number).is_discarded = true;
  }

  // Exports are full of unrelated JSON, which is skipped silently. A table was probably meant to be
  // imported, so the user is told why it was skipped.
  const bool is_other = error.code == Code::kNotFound && !file.is_named;
  report.outcome = is_other ? FileOutcome::kSkipped : FileOutcome::kFailed;
  if (!is_other || !number || is_named_as_table(file.path)) {
    report.cause = error.message;
  }
}

// An empty store exports an empty file, so one that the user named is no error.
void FileReports::add_empty(const FoundFile& file) {
  reports_.push_back(
      {file, file.is_named ? FileOutcome::kEmpty : FileOutcome::kSkipped, "it is empty"});
}

void FileReports::skip(const FoundFile& file, std::string_view why) {
  reports_.push_back({file, FileOutcome::kSkipped, std::string(why)});
}

void FileReports::skip_attachment(const FoundFile& file) {
  skip(file, "its folder is named as one of attachments");
}

void FileReports::roll_back_to(const Checkpoint& checkpoint) {
  reports_.resize(checkpoint.reports);
  skipped_ = checkpoint.skipped;
  for (std::uint64_t file = checkpoint.files; file < staging_.file_count(); ++file) {
    staging_.state_of(file).is_discarded = true;
  }
}

Result<> FileReports::publish(const std::string& path, bool is_folder) {
  skip_foreign_files();
  LEVEE_TRY(staging_.publish_reports());

  bool has_result = false;
  for (const FileReport& report : std::exchange(reports_, {})) {
    has_result |= report.outcome == FileOutcome::kRead || report.outcome == FileOutcome::kFailed;
    skipped_ += report.outcome == FileOutcome::kSkipped ? 1 : 0;

    if (report.outcome == FileOutcome::kFailed) {
      const bool is_left_out = report.number && staging_.state_of(*report.number).is_discarded;
      const std::string_view lead = is_left_out ? "left out: " : "";
      run_.fail_file(report.file.name, invalid("{}{}", lead, report.cause).error());
    } else if (!report.cause.empty()) {
      const std::string_view lead = report.outcome == FileOutcome::kSkipped ? "skipped: " : "";
      run_.note(report.file.name, fmt::format("{}{}", lead, report.cause));
    }
  }

  if (!has_result && (is_folder || skipped_ > 0)) {
    run_.fail_file(path, {Code::kNotFound, "it holds no messages as JSON, CSV or TSV"});
  }
  run_.summary.skipped_files += std::exchange(skipped_, 0);
  return {};
}

void FileReports::skip_foreign_files() {
  const auto product_of = [this](const FileReport& report) {
    return report.number ? staging_.state_of(*report.number).product : Product::kUnknown;
  };

  ExportFolders folders;
  for (const FileReport& report : reports_) {
    folders.add(report.file.path, report.file.top, product_of(report));
  }

  for (FileReport& report : reports_) {
    const auto enclosing = folders.enclosing_export(report.file.path, product_of(report));
    if (!enclosing || report.file.is_named) {
      continue;
    }

    if (report.outcome != FileOutcome::kSkipped || !report.cause.empty()) {
      report.cause =
          fmt::format("it lies in an export of {}, and is none of its messages", *enclosing);
    }
    report.outcome = FileOutcome::kSkipped;
    if (report.number) {
      staging_.state_of(*report.number).is_discarded = true;
    }
  }
}

}  // namespace levee::archive
