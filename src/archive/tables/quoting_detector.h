#pragma once

#include <cstddef>

#include "archive/tables/csv_reader.h"

namespace levee::archive {

// Infers from a table's rows whether its quotes enclose cells, as a spreadsheet's do, or are text,
// as in a database's dump. A reading fits a row if each record that it yields has the header's
// number of cells.
class QuotingDetector {
 public:
  // `has_returns` suggests a spreadsheet: those end their lines with a carriage return, and also
  // quote a cell that holds a comma.
  QuotingDetector(CsvDialect dialect, std::size_t width, bool has_returns)
      : dialect_(dialect), width_(width), has_returns_(has_returns) {}

  // Takes the next row, as read with Quoting::kCsv.
  void add(const CsvRow& row);

  // The first line that the two readings give differently, or 0.
  std::uint64_t first_difference() const { return first_difference_; }

  // Fails, and names the flag, if the rows allow both readings or neither.
  Result<Quoting> conclude() const;

 private:
  bool fits(const CsvCells& cells) const;
  bool needs_quotes(std::string_view cell) const;

  const CsvDialect dialect_;
  const std::size_t width_;
  const bool has_returns_;

  std::uint64_t first_difference_ = 0;
  bool only_quoted_fits_ = false;  // True of at least one row.
  bool only_unquoted_fits_ = false;

  // In a row that both fit, a cell is quoted as a CSV writer would.
  bool has_needed_quotes_ = false;
  bool differs_in_rows_ = false;  // Both fit some lines, one as a single row and one as several.
};

}  // namespace levee::archive
