#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "archive/run/read_options.h"
#include "archive/text/buffered_input.h"

namespace levee::archive {

using CsvCells = std::vector<std::string>;

struct CsvDialect {
  char separator = ',';

  // Whether the spaces around a cell belong to the separator. Otherwise they are its text.
  bool is_padded = false;

  Quoting quoting = Quoting::kCsv;
};

// The cells of a line that is a row by itself, however its quotes are placed.
CsvCells split_line(std::string_view line, CsvDialect dialect);

struct CsvRow {
  std::uint64_t line = 0;  // The line that it starts on.
  std::string text;        // Its lines, as the file has them.
  Result<CsvCells> cells;
  bool is_misquoted = false;  // A quote stands where RFC 4180 allows none.
};

// Splits a file into rows. A quote that is never closed spoils only its own line, and not the lines
// after it.
class CsvReader {
 public:
  CsvReader(BufferedInput& input, CsvDialect dialect, std::uint64_t first_line)
      : input_(input), dialect_(dialect), line_number_(first_line) {}

  // Returns nothing at the end of the file. It fails only if the file is damaged.
  Result<std::optional<CsvRow>> next();

 private:
  // The line that is `distance` after the current one, or nothing at the end.
  Result<std::string_view> line_ahead(std::size_t distance);

  CsvRow take_row(std::size_t lines, Result<CsvCells> cells);

  BufferedInput& input_;
  CsvDialect dialect_;
  std::uint64_t line_number_;
  std::deque<std::string> lines_;  // The current line, and those read ahead.
};

}  // namespace levee::archive
