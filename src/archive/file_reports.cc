#include "archive/file_reports.h"

#include "archive/export_folders.h"
#include "archive/file_names.h"

namespace levee::archive {

void FileReports::add(const FoundFile& file, const Result<>& read,
                      std::optional<std::uint64_t> number) {
  Report& report = reports_.emplace_back(Report{.file = file, .number = number});
  if (read) {
    return;
  }

  const Error& error = read.error();
  if (number && error.code == Code::kFailedPrecondition) {
    staging_.state_of(*number).is_discarded = true;
  }

  // Exports are full of JSON about other things, but a table is there for a reason.
  const bool is_other = error.code == Code::kNotFound && !file.is_named;
  report.outcome = is_other ? Outcome::kSkipped : Outcome::kFailed;
  if (!is_other || !number || is_named_as_table(file.path)) {
    report.cause = error.message;
  }
}

// An empty store exports an empty file, so one that the user named is no error.
void FileReports::pass_empty(const FoundFile& file) {
  reports_.push_back({file, file.is_named ? Outcome::kEmpty : Outcome::kSkipped, "it is empty"});
}

void FileReports::skip(const FoundFile& file, std::string_view why) {
  reports_.push_back({file, Outcome::kSkipped, std::string(why)});
}

void FileReports::skip_attachment(const FoundFile& file) {
  skip(file, "its folder is named as one of attachments");
}

void FileReports::retract_since(const Mark& mark) {
  reports_.resize(mark.reports);
  skipped_ = mark.skipped;
  for (std::uint64_t file = mark.files; file < staging_.file_count(); ++file) {
    staging_.state_of(file).is_discarded = true;
  }
}

Result<> FileReports::publish(const std::string& path, bool is_folder) {
  skip_foreign_files();
  LEVEE_TRY(staging_.publish_reports());

  bool is_answered = false;
  for (const Report& report : std::exchange(reports_, {})) {
    is_answered |= report.outcome == Outcome::kRead || report.outcome == Outcome::kFailed;
    skipped_ += report.outcome == Outcome::kSkipped ? 1 : 0;

    if (report.outcome == Outcome::kFailed) {
      const bool is_left_out = report.number && staging_.state_of(*report.number).is_discarded;
      const std::string_view lead = is_left_out ? "left out: " : "";
      run_.fail_file(report.file.name, invalid("{}{}", lead, report.cause).error());
    } else if (!report.cause.empty()) {
      const std::string_view lead = report.outcome == Outcome::kSkipped ? "skipped: " : "";
      run_.note(report.file.name, fmt::format("{}{}", lead, report.cause));
    }
  }

  if (!is_answered && (is_folder || skipped_ > 0)) {
    run_.fail_file(path, {Code::kNotFound, "it holds no messages as JSON, CSV or TSV"});
  }
  run_.summary.skipped_files += std::exchange(skipped_, 0);
  return {};
}

void FileReports::skip_foreign_files() {
  const auto product_of = [this](const Report& report) {
    return report.number ? staging_.state_of(*report.number).product : Product::kUnknown;
  };

  ExportFolders folders;
  for (const Report& report : reports_) {
    folders.add(report.file.path, report.file.top, product_of(report));
  }

  for (Report& report : reports_) {
    const auto host = folders.host_of(report.file.path, product_of(report));
    if (!host || report.file.is_named) {
      continue;
    }

    if (report.outcome != Outcome::kSkipped || !report.cause.empty()) {
      report.cause = fmt::format("it lies in an export of {}, and is none of its messages", *host);
    }
    report.outcome = Outcome::kSkipped;
    if (report.number) {
      staging_.state_of(*report.number).is_discarded = true;
    }
  }
}

}  // namespace levee::archive
