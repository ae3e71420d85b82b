#pragma once

#include <optional>
#include <string>
#include <vector>

#include "archive/run/import_run.h"
#include "archive/staging/staging.h"

namespace levee::archive {

// A file on disk, or in an archive. The members are explained at SourceFile.
struct FoundFile {
  std::string name;  // As the user knows it.
  std::string path;
  std::string top;
  std::string folder;
  bool is_named = false;
};

// The outcome of each file under one path. The user is told only when all have been read, because a
// later file can show that an earlier one is an attachment, or was in a damaged archive.
class FileReports {
 public:
  struct Checkpoint {
    std::size_t reports = 0;
    std::uint64_t files = 0;
    std::uint64_t skipped = 0;
  };

  FileReports(const ImportRun& run, Staging& staging) : run_(run), staging_(staging) {}

  // `number` is the one that the staging gave the file, if it got that far.
  void add(const FoundFile& file, const Result<>& read, std::optional<std::uint64_t> number = {});

  void add_empty(const FoundFile& file);
  void skip(const FoundFile& file, std::string_view why);
  void skip_attachment(const FoundFile& file);
  void count_skipped() { ++skipped_; }  // For a file that isn't worth naming.

  // Rolling back forgets the files added since the checkpoint, and discards what was read from
  // them.
  Checkpoint checkpoint() const { return {reports_.size(), staging_.file_count(), skipped_}; }
  void roll_back_to(const Checkpoint& checkpoint);

  // Discards the attachments, reports and counts the rest, and starts afresh.
  Result<> publish(const std::string& path, bool is_folder);

 private:
  enum class FileOutcome { kRead, kFailed, kSkipped, kEmpty };

  struct FileReport {
    FoundFile file;
    FileOutcome outcome = FileOutcome::kRead;
    std::string cause;  // If it is empty, a skipped file isn't reported.
    std::optional<std::uint64_t> number;
  };

  void skip_foreign_files();

  const ImportRun& run_;
  Staging& staging_;
  std::vector<FileReport> reports_;
  std::uint64_t skipped_ = 0;
};

}  // namespace levee::archive
