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
  double share = 0;                  // Of the whole scan.
  std::optional<std::string> error;  // Set once it is stuck.
};

struct ScanState {
  std::map<std::int64_t, OpenRange> ranges;  // A finished range is dropped.
  std::uint64_t records = 0;
  std::uint64_t estimated_records = 0;
};

// The progress of one scan, kept in a SQLite file. Its calls block.
//
// The file isn't synced. A power cut can take it back a little, which only repeats some work.
class Checkpoints {
 public:
  // One step of a scan: some ranges, by ID, have changed or (where absent) finished.
  struct Update {
    std::map<std::int64_t, std::optional<OpenRange>> ranges;
    std::uint64_t records = 0;
    std::uint64_t estimated_records = 0;
  };

  // An empty path keeps nothing.
  static Result<Checkpoints> open(const std::filesystem::path& file, std::string scan_name);

  // Gives nothing if the scan hasn't begun. It then erases what another scan left in the file.
  Result<std::optional<ScanState>> load();

  // Saves the update atomically.
  Result<> save(const Update& update);

 private:
  Checkpoints(sqlite3* database, std::string scan_name);

  Result<> write(const Update& update);

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
  std::string scan_name_;
};

}  // namespace levee::migration
