#include "archive/tables/quoting_detector.h"

#include "archive/text/ascii.h"
#include "archive/text/read_errors.h"

namespace levee::archive {

void QuotingDetector::add(const CsvRow& row) {
  if (!row.text.contains('"') || row.text.size() > kMaxRecordBytes) {
    return;
  }

  CsvDialect unquoted = dialect_;
  unquoted.quoting = Quoting::kNone;

  BufferedInput text(row.text);
  CsvReader reader(text, unquoted, row.line);
  std::vector<CsvCells> lines;
  while (const std::optional<CsvRow> line = reader.next().value()) {
    lines.push_back(line->cells.value_or(CsvCells()));
  }

  const bool is_same = row.cells && lines.size() == 1 && lines.front() == *row.cells;
  if (!is_same && first_difference_ == 0) {
    first_difference_ = row.line;
  }

  const bool quoted_fits = row.cells && !row.is_misquoted && fits(*row.cells);
  const bool unquoted_fits =
      std::ranges::all_of(lines, [&](const CsvCells& cells) { return fits(cells); });
  only_quoted_fits_ |= quoted_fits && !unquoted_fits;
  only_unquoted_fits_ |= unquoted_fits && !quoted_fits;

  if (quoted_fits && unquoted_fits) {
    differs_in_rows_ |= lines.size() > 1;
    has_needed_quotes_ |=
        std::ranges::any_of(*row.cells, [&](const auto& cell) { return needs_quotes(cell); });
  }
}

Result<Quoting> QuotingDetector::conclude() const {
  if (only_quoted_fits_ != only_unquoted_fits_) {
    return only_quoted_fits_ ? Quoting::kCsv : Quoting::kNone;
  }
  if (first_difference_ == 0 || (!only_quoted_fits_ && has_needed_quotes_ && !differs_in_rows_)) {
    return Quoting::kCsv;
  }
  return needs_flag(
      "line {}: the quotes may enclose a cell, as a spreadsheet's do, or be text, as in a "
      "database's dump: give --quoting csv or --quoting none",
      first_difference_);
}

bool QuotingDetector::fits(const CsvCells& cells) const {
  const auto beyond = cells.size() < width_ ? cells.begin() : cells.begin() + width_;
  return std::all_of(beyond, cells.end(), is_blank);
}

bool QuotingDetector::needs_quotes(std::string_view cell) const {
  return cell.contains('"') || (has_returns_ && cell.contains(','));
}

}  // namespace levee::archive
