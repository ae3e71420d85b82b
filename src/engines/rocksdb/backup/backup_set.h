#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <rocksdb/utilities/backup_engine.h>

#include "base/result.h"

namespace levee::rocks {

// Numbered copies of databases in one folder. A table file that several copies share is stored
// once. All calls block. The caller must ensure that a folder has one writer at a time.
class BackupSet {
 public:
  using Number = std::uint32_t;

  // Called on another thread as bytes are copied. Returning false cancels the copy.
  using Progress = std::function<bool(std::uint64_t more_bytes)>;

  struct Copy {
    Number number = 0;
    std::uint64_t bytes = 0;
    std::string label;
  };

  // Creates the folder if it is missing.
  static Result<BackupSet> open(const std::filesystem::path& folder);
  static Result<BackupSet> open_to_read(const std::filesystem::path& folder);

  // The copy is durable on return. A failed copy leaves nothing behind.
  Result<Copy> add(rocksdb::DB& database, std::string_view label, const Progress& progress);
  Result<> remove(Number number);

  // Lists the copies, oldest first, including damaged ones.
  std::vector<Number> numbers() const;

  // Fails if a file of the copy is missing, or its list of files or its label is damaged.
  Result<Copy> find(Number number) const;

  // Both read every file of the copy, and compare it with its checksum.
  Result<> verify(Number number) const;
  Result<> restore(Number number, const std::filesystem::path& data_folder, int format) const;

 private:
  Result<> to_result(Number number, const rocksdb::Status& status) const;

  std::filesystem::path folder_;
  std::unique_ptr<rocksdb::BackupEngineReadOnlyBase> engine_;
  rocksdb::BackupEngine* writer_ = nullptr;  // Points to `engine_`, or is null if read-only.
};

}  // namespace levee::rocks
