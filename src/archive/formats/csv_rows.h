#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "archive/formats/input.h"
#include "archive/formats/reader.h"

namespace levee::archive {

using Cells = std::vector<std::string>;

struct CsvDialect {
  char separator = ',';

  // Whether the spaces around a cell belong to the separator. Otherwise they are its text.
  bool is_padded = false;

  Quoting quoting = Quoting::kCsv;
};

// The cells of a line that is a row by itself, however its quotes are placed.
Cells split_line(std::string_view line, CsvDialect dialect);

// Cuts a file into rows. A quote that is never closed costs its own line, and not those after it.
class CsvRows {
 public:
  struct Row {
    std::uint64_t line = 0;  // Its first.
    std::string text;        // Its lines, as the file has them.
    Result<Cells> cells;
    bool is_misquoted = false;  // A quote stands where RFC 4180 allows none.
  };

  CsvRows(Input& input, CsvDialect dialect, std::uint64_t first_line)
      : input_(input), dialect_(dialect), number_(first_line) {}

  // Nothing at the end. It fails only if the file is damaged.
  Result<std::optional<Row>> next();

 private:
  // The line that is `distance` after the current one, or nothing at the end.
  Result<std::string_view> line_ahead(std::size_t distance);

  Row finish(std::size_t lines, Result<Cells> cells);

  Input& input_;
  CsvDialect dialect_;
  std::uint64_t number_;
  std::deque<std::string> lines_;  // From the current one on.
};

}  // namespace levee::archive
