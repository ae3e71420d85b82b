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

// Numbered copies of databases in one folder, which keep a table file once however many have it.
// Its calls block. The caller sees to it that a folder has one writer at a time.
class BackupSet {
 public:
  using Number = std::uint32_t;

  // Told of bytes as they are copied, on another thread. Returning false ends the copy.
  using Progress = std::function<bool(std::uint64_t more_bytes)>;

  struct Copy {
    Number number = 0;
    std::uint64_t bytes = 0;
    std::string label;
  };

  // Creates the folder if it is missing.
  static Result<BackupSet> open(const std::filesystem::path& folder);
  static Result<BackupSet> open_to_read(const std::filesystem::path& folder);

  // The copy is durable on return. One that fails leaves nothing.
  Result<Copy> add(rocksdb::DB& database, std::string_view label, const Progress& progress);
  Result<> remove(Number number);

  // Oldest first, the damaged ones too.
  std::vector<Number> numbers() const;

  // Fails if a file of the copy is missing, or its list or its label is damaged.
  Result<Copy> find(Number number) const;

  // Both read every file of the copy, and compare it with its checksum.
  Result<> verify(Number number) const;
  Result<> restore(Number number, const std::filesystem::path& data_folder) const;

 private:
  Result<> judge(Number number, const rocksdb::Status& status) const;

  std::filesystem::path folder_;
  std::unique_ptr<rocksdb::BackupEngineReadOnlyBase> engine_;
  rocksdb::BackupEngine* writer_ = nullptr;  // The same engine, unless it is only for reading.
};

}  // namespace levee::rocks
