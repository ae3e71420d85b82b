#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engines/cql/session.h"
#include "messages/scan.h"

namespace levee::cql {

// A blob is sliced by its first eight bytes.
enum class SliceType { kBigint, kBlob };

struct TokenTable {
  std::string name;
  std::string partition_key;  // Its columns, separated by commas.
  std::vector<std::string> columns;

  // A clustering column by which one partition can be read in slices, if it has one.
  std::string slice_column;
  SliceType slice_type = SliceType::kBigint;

  bool one_row_per_partition = false;
};

// Scans whole tables. A range is a span of Murmur3 tokens, which is read in each table in turn.
//
// The database aborts a read that meets too many tombstones, and a smaller page meets just as many.
// So a failing range is narrowed: to one table, then to fewer tokens, and at a single token to
// slices of that partition.
class TokenRanges {
 public:
  struct Page {
    std::size_t table = 0;
    Rows rows;  // Each has its token first, and then the table's columns.
    std::optional<messages::ScanRange> rest;
  };

  explicit TokenRanges(std::vector<TokenTable> tables) : tables_(std::move(tables)) {}

  static messages::ScanRange whole_table(std::size_t table);

  std::vector<messages::ScanRange> split(std::size_t count) const;
  std::vector<messages::ScanRange> subdivide(const messages::ScanRange& range) const;
  std::string describe(const messages::ScanRange& range) const;

  Task<Result<Page>> read(Session& session, const messages::ScanRange& range,
                          std::size_t limit) const;

 private:
  std::vector<TokenTable> tables_;
};

}  // namespace levee::cql
