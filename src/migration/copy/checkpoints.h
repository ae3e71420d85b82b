#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "messages/scan.h"

struct sqlite3;

namespace levee::migration {

// What is left of a range.
struct OpenRange {
  messages::ScanRange rest;
  double share = 0;                  // Of the whole job.
  std::optional<std::string> error;  // Set once it is stuck.
};

struct JobState {
  std::map<std::int64_t, OpenRange> ranges;  // A finished range is dropped.
  std::uint64_t records = 0;
  std::uint64_t estimated_records = 0;
};

// How far one job has come, in a SQLite file. Its calls block.
//
// The file isn't synced. A power cut can take it back a little, which only repeats some work.
class Checkpoints {
 public:
  // One step of a job: some ranges, by ID, have changed or (where absent) finished.
  struct Change {
    std::map<std::int64_t, std::optional<OpenRange>> ranges;
    std::uint64_t records = 0;
    std::uint64_t estimated_records = 0;
  };

  // An empty path keeps nothing.
  static Result<Checkpoints> open(const std::filesystem::path& file, std::string job);

  // Nothing if the job hasn't begun. What another job left in the file is forgotten.
  Result<std::optional<JobState>> load();

  // All of it or none.
  Result<> save(const Change& change);

 private:
  Checkpoints(sqlite3* database, std::string job);

  Result<> write(const Change& change);

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
  std::string job_;
};

}  // namespace levee::migration
