#pragma once

#include <optional>
#include <string>
#include <vector>

#include "archive/import_run.h"
#include "archive/staging.h"

namespace levee::archive {

// A file on disk, or in an archive. Source describes the members.
struct FoundFile {
  std::string name;  // As the user knows it.
  std::string path;
  std::string top;
  std::string folder;
  bool is_named = false;
};

// What became of each file of one path. It is told to the user only when all have been read,
// because a later file can show that an earlier one is an attachment, or lay in a damaged archive.
class FileReports {
 public:
  struct Mark {
    std::size_t reports = 0;
    std::uint64_t files = 0;
    std::uint64_t skipped = 0;
  };

  FileReports(const ImportRun& run, Staging& staging) : run_(run), staging_(staging) {}

  // `number` is the one that the staging gave the file, if it got that far.
  void add(const FoundFile& file, const Result<>& read, std::optional<std::uint64_t> number = {});

  void pass_empty(const FoundFile& file);
  void skip(const FoundFile& file, std::string_view why);
  void skip_attachment(const FoundFile& file);
  void count_skipped() { ++skipped_; }  // One that isn't worth naming.

  // Retracting forgets the files since the mark, and discards what was read from them.
  Mark mark() const { return {reports_.size(), staging_.file_count(), skipped_}; }
  void retract_since(const Mark& mark);

  // Discards the attachments, reports and counts the rest, and starts afresh.
  Result<> publish(const std::string& path, bool is_folder);

 private:
  enum class Outcome { kRead, kFailed, kSkipped, kEmpty };

  struct Report {
    FoundFile file;
    Outcome outcome = Outcome::kRead;
    std::string cause;  // A file is skipped in silence if it has none.
    std::optional<std::uint64_t> number;
  };

  void skip_foreign_files();

  const ImportRun& run_;
  Staging& staging_;
  std::vector<Report> reports_;
  std::uint64_t skipped_ = 0;
};

}  // namespace levee::archive
