#include "archive/formats/csv_rows.h"

#include <absl/strings/str_replace.h>
#include <csv.h>

namespace levee::archive {
namespace {

// Builds one row from its lines.
class RowParser {
 public:
  enum class Quotes {
    kStrict,   // As RFC 4180 has them.
    kLenient,  // Also within a cell that doesn't start with one.
    kText,     // They mean nothing.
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
  Cells take() { return std::move(cells_); }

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
  Cells cells_;
  bool is_complete_ = false;
};

std::optional<Cells> parse_line(std::string_view line, CsvDialect dialect,
                                RowParser::Quotes quotes) {
  RowParser parser(dialect, quotes);
  return parser.add(line) && parser.is_complete() ? std::optional(parser.take()) : std::nullopt;
}

Result<Cells> parse_misquoted(std::string_view line, CsvDialect dialect) {
  std::optional<Cells> cells = parse_line(line, dialect, RowParser::Quotes::kLenient);
  if (!cells) {
    return invalid("a cell starts with a quote, and doesn't end with one");
  }
  return std::move(*cells);
}

Cells parse_unquoted(std::string_view line, CsvDialect dialect) {
  Cells cells = parse_line(line, dialect, RowParser::Quotes::kText).value_or(Cells());
  if (dialect.quoting == Quoting::kBackslash) {
    for (std::string& cell : cells) {
      absl::StrReplaceAll({{"\\\\", "\\"}, {"\\n", "\n"}, {"\\r", "\r"}, {"\\t", "\t"}}, &cell);
    }
  }
  return cells;
}

}  // namespace

Cells split_line(std::string_view line, CsvDialect dialect) {
  return parse_misquoted(line, dialect).value_or(Cells());
}

Result<std::optional<CsvRows::Row>> CsvRows::next() {
  const std::string_view first = LEVEE_TRY(line_ahead(0));
  if (first.empty()) {
    return std::nullopt;
  }
  if (first.size() > kMaxRecordBytes) {
    return finish(1, too_long("row"));
  }
  if (dialect_.quoting != Quoting::kCsv) {
    return finish(1, parse_unquoted(first, dialect_));
  }

  // A line can't both leave a quote open and lie inside one, so none is read more than a few times.
  RowParser parser(dialect_, RowParser::Quotes::kStrict);
  std::size_t bytes = 0;
  for (std::size_t distance = 0;; ++distance) {
    const std::string_view line = LEVEE_TRY(line_ahead(distance));
    bytes += line.size();
    if (line.empty() || bytes > kMaxRecordBytes || !parser.add(line)) {
      Row row = finish(1, parse_misquoted(first, dialect_));
      row.is_misquoted = true;
      return row;
    }
    if (parser.is_complete()) {
      return finish(distance + 1, parser.take());
    }
  }
}

Result<std::string_view> CsvRows::line_ahead(std::size_t distance) {
  if (distance == lines_.size()) {
    // Files that were joined each bring their own.
    input_.skip_if_next(kByteOrderMark);

    const Result<std::string_view> line = input_.read_line(Input::LineEnd::kLineFeedOrReturn);
    if (!line) {
      return at_line(number_ + distance, line.error());
    }
    lines_.emplace_back(*line);
  }
  return lines_[distance];
}

CsvRows::Row CsvRows::finish(std::size_t lines, Result<Cells> cells) {
  Row row{.line = std::exchange(number_, number_ + lines), .cells = std::move(cells)};
  for (; lines > 0; --lines, lines_.pop_front()) {
    row.text += lines_.front();
  }
  return row;
}

}  // namespace levee::archive
