#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/task.h"

namespace levee::messages {

// A part of everything in a store, from `begin` up to `end`. Only that store can read the bounds,
// which stay valid across restarts.
struct ScanRange {
  std::string begin;
  std::string end;
  std::uint64_t estimated_records = 0;  // From `split`, where the store can tell.
};

// Something that can be scanned whole, in ranges that may be read concurrently.
class Scannable {
 public:
  virtual ~Scannable() = default;

  // Ranges that together cover it once. `wanted` is a hint of how many.
  virtual Task<Result<std::vector<ScanRange>>> split(std::size_t wanted) = 0;

  // Smaller ranges that together cover one that keeps failing. Gives none if that can't help.
  virtual std::vector<ScanRange> subdivide(const ScanRange& range) const = 0;

  // Describes the range for an operator.
  virtual std::string describe(const ScanRange& range) const = 0;
};

// A table of messages that Levee didn't create.
class ForeignTable : public Scannable {
 public:
  struct Row {
    std::string key;   // As text, for an operator.
    std::string json;  // As a line of an import.
  };

  struct Page {
    std::vector<Row> rows;
    std::optional<ScanRange> rest;
  };

  virtual Task<Result<Page>> read(const ScanRange& range, std::size_t limit) = 0;

  // Fails if the database isn't answering at all.
  virtual Task<Result<>> ping() = 0;
};

}  // namespace levee::messages
