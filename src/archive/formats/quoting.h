#pragma once

#include <cstddef>

#include "archive/formats/csv_rows.h"

namespace levee::archive {

// Tells from a table's rows whether its quotes enclose cells, as a spreadsheet's do, or are text,
// as in a database's dump. A reading fits a row if it gives each line of it all the header's cells.
class QuotingDetector {
 public:
  // Spreadsheets end their lines with a return, and also quote a cell for a comma in it.
  QuotingDetector(CsvDialect dialect, std::size_t width, bool has_returns)
      : dialect_(dialect), width_(width), has_returns_(has_returns) {}

  // Takes the next row, as read with Quoting::kCsv.
  void add(const CsvRows::Row& row);

  // The first line that the two readings give differently, or 0.
  std::uint64_t first_difference() const { return first_difference_; }

  // Fails, and names the flag, if the rows allow both readings or neither.
  Result<Quoting> conclude() const;

 private:
  bool fits(const Cells& cells) const;
  bool needs_quotes(std::string_view cell) const;

  const CsvDialect dialect_;
  const std::size_t width_;
  const bool has_returns_;

  std::uint64_t first_difference_ = 0;
  bool only_quoted_fits_ = false;  // Of some row.
  bool only_unquoted_fits_ = false;
  bool has_needed_quotes_ = false;  // As a CSV writer would put them, in a row that both fit.
  bool differs_in_rows_ = false;    // Both fit some lines, as one row and as several.
};

}  // namespace levee::archive
