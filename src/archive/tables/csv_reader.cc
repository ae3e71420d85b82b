#include "archive/tables/csv_reader.h"

#include <absl/strings/str_replace.h>
#include <csv.h>

#include "archive/text/read_errors.h"

namespace levee::archive {
namespace {

// Builds one row from its lines.
class RowParser {
 public:
  enum class Quotes {
    kStrict,   // As RFC 4180 has them.
    kLenient,  // Also within a cell that doesn't start with one.
    kText,     // Quotes are ordinary characters.
  };

  RowParser(CsvDialect dialect, Quotes quotes) {
    constexpr std::size_t kGrowthBytes = 4096;

    csv_init(&parser_, CSV_REPALL_NL | (quotes == Quotes::kStrict ? CSV_STRICT : 0));
    csv_set_blk_size(&parser_, kGrowthBytes);
    csv_set_delim(&parser_, dialect.separator);
    if (quotes == Quotes::kText) {
      csv_set_quote(&parser_, kNeverInUtf8);
    }
    if (!dialect.is_padded) {
      csv_set_space_func(&parser_, [](unsigned char) { return 0; });
    }
  }

  RowParser(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  // Returns false if a quote is out of place.
  bool add(std::string_view line) {
    const bool has_end = line.ends_with('\n') || line.ends_with('\r');
    return parse(line) && (has_end || parse("\n"));
  }

  bool is_complete() const { return is_complete_; }
  CsvCells take() { return std::move(cells_); }

 private:
  static constexpr unsigned char kNeverInUtf8 = 0xff;

  bool parse(std::string_view text) {
    const auto on_cell = [](void* bytes, std::size_t size, void* self) {
      static_cast<RowParser*>(self)->cells_.emplace_back(static_cast<char*>(bytes), size);
    };
    const auto on_row = [](int, void* self) { static_cast<RowParser*>(self)->is_complete_ = true; };
    return csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this) == text.size();
  }

  csv_parser parser_{};
  CsvCells cells_;
  bool is_complete_ = false;
};

std::optional<CsvCells> parse_line(std::string_view line, CsvDialect dialect,
                                   RowParser::Quotes quotes) {
  RowParser parser(dialect, quotes);
  return parser.add(line) && parser.is_complete() ? std::optional(parser.take()) : std::nullopt;
}

Result<CsvCells> parse_misquoted(std::string_view line, CsvDialect dialect) {
  std::optional<CsvCells> cells = parse_line(line, dialect, RowParser::Quotes::kLenient);
  if (!cells) {
    return invalid("a cell starts with a quote, and doesn't end with one");
  }
  return std::move(*cells);
}

CsvCells parse_unquoted(std::string_view line, CsvDialect dialect) {
  CsvCells cells = parse_line(line, dialect, RowParser::Quotes::kText).value_or(CsvCells());
  if (dialect.quoting == Quoting::kBackslash) {
    for (std::string& cell : cells) {
      absl::StrReplaceAll({{"\\\\", "\\"}, {"\\n", "\n"}, {"\\r", "\r"}, {"\\t", "\t"}}, &cell);
    }
  }
  return cells;
}

}  // namespace

CsvCells split_line(std::string_view line, CsvDialect dialect) {
  return parse_misquoted(line, dialect).value_or(CsvCells());
}

Result<std::optional<CsvRow>> CsvReader::next() {
  const std::string_view first = LEVEE_TRY(line_ahead(0));
  if (first.empty()) {
    return std::nullopt;
  }
  if (first.size() > kMaxRecordBytes) {
    return take_row(1, too_long("row"));
  }
  if (dialect_.quoting != Quoting::kCsv) {
    return take_row(1, parse_unquoted(first, dialect_));
  }

  // A line can't both leave a quote open and lie inside one, so no line is parsed more than a few
  // times.
  RowParser parser(dialect_, RowParser::Quotes::kStrict);
  std::size_t bytes = 0;
  for (std::size_t distance = 0;; ++distance) {
    const std::string_view line = LEVEE_TRY(line_ahead(distance));
    bytes += line.size();
    if (line.empty() || bytes > kMaxRecordBytes || !parser.add(line)) {
      CsvRow row = take_row(1, parse_misquoted(first, dialect_));
      row.is_misquoted = true;
      return row;
    }
    if (parser.is_complete()) {
      return take_row(distance + 1, parser.take());
    }
  }
}

Result<std::string_view> CsvReader::line_ahead(std::size_t distance) {
  if (distance == lines_.size()) {
    // Each of several concatenated files may start with a byte-order mark.
    input_.skip_if_next(kByteOrderMark);

    const Result<std::string_view> line =
        input_.read_line(BufferedInput::LineEnd::kLineFeedOrReturn);
    if (!line) {
      return at_line(line_number_ + distance, line.error());
    }
    lines_.emplace_back(*line);
  }
  return lines_[distance];
}

CsvRow CsvReader::take_row(std::size_t lines, Result<CsvCells> cells) {
  CsvRow row{.line = std::exchange(line_number_, line_number_ + lines), .cells = std::move(cells)};
  for (; lines > 0; --lines, lines_.pop_front()) {
    row.text += lines_.front();
  }
  return row;
}

}  // namespace levee::archive
