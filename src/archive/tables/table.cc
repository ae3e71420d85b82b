#include "archive/tables/table.h"

#include "archive/discord/chat_exporter.h"
#include "archive/tables/quoting_detector.h"
#include "archive/tables/row_converter.h"
#include "archive/text/ascii.h"
#include "archive/text/encoding.h"
#include "archive/text/read_errors.h"

namespace levee::archive {
namespace {

constexpr std::uint64_t kLinesAboveHeader = 50;
constexpr std::size_t kMaxHeaderBytes = 64 << 10;

struct TableHeader {
  // If no line is a valid header, the error is reported for the one that ranks highest.
  auto rank() const { return std::tuple(!columns.error, columns.found, columns.names.size()); }

  std::uint64_t line = 0;
  CsvDialect dialect;
  CsvCells cells;
  TableColumns columns;
  bool has_quotes = false;
  bool has_returns = false;  // At the ends of the file's lines.
};

TableHeader as_header(std::string_view line, char separator, const ReadOptions& options) {
  const CsvCells bare = split_line(line, {.separator = separator});
  const bool is_padded = bare.size() > 1 && bare[1].starts_with(' ');

  TableHeader header{.dialect = {.separator = separator, .is_padded = is_padded}};
  header.has_quotes = line.contains('"');
  header.cells = split_line(line, header.dialect);
  header.columns = TableColumns::find(header.cells, options.columns);
  return header;
}

// Consumes the input up to and including the header.
Result<TableHeader> find_header(BufferedInput& input, const SourceFile& source) {
  const bool has_returns = input.peek(kMaxHeaderBytes).contains('\r');

  std::optional<TableHeader> best;
  bool is_text = true;
  for (std::uint64_t number = 1; number <= kLinesAboveHeader + 1; ++number) {
    const std::string_view line =
        LEVEE_TRY(input.read_line(BufferedInput::LineEnd::kLineFeedOrReturn));
    if (line.empty() || line.size() > kMaxHeaderBytes) {
      break;
    }

    is_text = is_text && is_utf8(line) && !line.contains('\0');
    for (const char separator : {',', ';', '\t', '|'}) {
      TableHeader header = as_header(line, separator, source.options);
      header.line = number;
      header.has_returns = has_returns;
      if (header.columns.names.size() > 1 && (!best || header.rank() > best->rank())) {
        best = std::move(header);
      }
    }
    if (best && !best->columns.error) {
      break;
    }
  }

  const bool is_complete = best && !best->columns.error;
  const bool holds_messages = is_complete || (best && !source.may_be_prose() &&
                                              (best->columns.content || best->columns.author));
  if (!is_text) {
    return fail(holds_messages ? Code::kFailedPrecondition : Code::kNotFound, "{}", kNeedsEncoding);
  }
  if (is_complete) {
    return std::move(*best);
  }

  if (!best) {
    return unrecognised("it is neither JSON, nor a table with a header");
  }
  const Error& error = *best->columns.error;
  return at_line(best->line, {holds_messages ? error.code : Code::kNotFound, error.message});
}

Result<CsvCells> check_width(Result<CsvCells> row, const TableColumns& columns) {
  CsvCells cells = LEVEE_TRY(std::move(row));

  const std::size_t width = columns.names.size();
  if (cells.size() > width && !std::all_of(cells.begin() + width, cells.end(), is_blank)) {
    return invalid("the row has {} cells and the header {}: text with a separator needs quotes",
                   cells.size(), width);
  }
  return cells;
}

using TakeRow = std::function<Result<>(std::uint64_t line, const CsvCells& cells)>;
using VisitRow = std::function<Result<>(CsvRow& row)>;

Result<> read_rows(BufferedInput& input, CsvDialect dialect, std::uint64_t first_line,
                   const VisitRow& visit) {
  CsvReader rows(input, dialect, first_line);
  while (std::optional<CsvRow> row = LEVEE_TRY(rows.next())) {
    LEVEE_TRY(visit(*row));
  }
  return {};
}

// From the first row that reads differently with and without quoting, rows are queued until the end
// of the file shows which reading is right.
Result<> read_rows_of_unknown_quoting(BufferedInput& input, const TableHeader& header,
                                      const VisitRow& visit) {
  QuotingDetector detector(header.dialect, header.columns.names.size(), header.has_returns);
  SpillQueue waiting;
  LEVEE_TRY(read_rows(input, header.dialect, header.line + 1, [&](CsvRow& row) {
    detector.add(row);
    return detector.first_difference() == 0
               ? visit(row)
               : waiting.add(ByteWriter().varint(row.line).raw(row.text).view());
  }));

  CsvDialect dialect = header.dialect;
  dialect.quoting = LEVEE_TRY(detector.conclude());
  return waiting.drain([&](std::string_view encoded) {
    ByteReader in(encoded);
    const std::uint64_t line = in.varint();
    BufferedInput text(in.rest());
    return read_rows(text, dialect, line, visit);
  });
}

// Refuses the malformed rows, and leaves out those that are empty or repeat the header.
Result<> for_each_row(BufferedInput& input, const SourceFile& source, const TableHeader& header,
                      const TakeRow& take) {
  const auto visit = [&](CsvRow& row) -> Result<> {
    // One such row suggests that the whole file has another encoding, unless the user has said that
    // it is UTF-8.
    if (row.text.size() <= kMaxRecordBytes && !is_utf8(row.text)) {
      if (source.options.encoding.empty()) {
        return needs_flag("line {}: {}", row.line, kNeedsEncoding);
      }
      row.cells = invalid("the row is not valid UTF-8");
    }

    const Result<CsvCells> cells = check_width(std::move(row.cells), header.columns);
    if (!cells) {
      return source.sink.add(source.at(row.line), Failure(cells.error()));
    }
    const bool is_message = !std::ranges::all_of(*cells, is_blank) && *cells != header.cells;
    return is_message ? take(row.line, *cells) : Result<>();
  };

  // Databases dump with tabs or bars, and quote nothing.
  CsvDialect dialect = header.dialect;
  const bool may_be_dump =
      !header.has_quotes && (dialect.separator == '\t' || dialect.separator == '|');
  if (may_be_dump && !source.options.quoting) {
    return read_rows_of_unknown_quoting(input, header, visit);
  }

  dialect.quoting = source.options.quoting.value_or(Quoting::kCsv);
  return read_rows(input, dialect, header.line + 1, visit);
}

Result<> read_package_rows(BufferedInput& input, const SourceFile& source,
                           const TableHeader& header, DiscordPackages& packages) {
  const std::vector<std::string>& names = header.columns.names;

  return for_each_row(input, source, header, [&](std::uint64_t line, const CsvCells& cells) {
    JsonObject message;
    for (std::size_t index = 0; index < std::min(cells.size(), names.size()); ++index) {
      message.append(names[index], cells[index]);
    }
    return packages.defer(source, source.at(line), message);
  });
}

// From the first row with an ambiguous date on, rows are queued until the end of the file, since a
// later date may settle the order of day and month.
Result<> read_message_rows(BufferedInput& input, const SourceFile& source,
                           const TableHeader& header) {
  RowConverter converter = LEVEE_TRY(RowConverter::open(header.columns, source));
  const auto deliver = [&](std::uint64_t line, const CsvCells& cells) {
    return source.sink.add(source.at(line), converter.to_record(cells));
  };

  SpillQueue waiting;
  bool is_waiting = false;
  Result<> read =
      for_each_row(input, source, header, [&](std::uint64_t line, const CsvCells& cells) {
        is_waiting = converter.has_ambiguous_date(cells) || is_waiting;
        if (!is_waiting) {
          return deliver(line, cells);
        }

        ByteWriter encoded;
        encoded.varint(line);
        for (const std::string& cell : cells) {
          encoded.sized(cell);
        }
        return waiting.add(encoded.view());
      });

  if (!read && read.error().code != Code::kInvalidArgument) {
    return read;
  }

  LEVEE_TRY(waiting.drain([&](std::string_view encoded) {
    ByteReader in(encoded);
    const std::uint64_t line = in.varint();

    CsvCells cells;
    while (!in.at_end()) {
      cells.emplace_back(in.sized());
    }
    return deliver(line, cells);
  }));
  return read;
}

}  // namespace

Result<> read_table(BufferedInput& input, const SourceFile& source, DiscordPackages& packages) {
  const TableHeader header = LEVEE_TRY(find_header(input, source));
  source.state().use(ReadFlag::kMap);
  source.state().use(ReadFlag::kQuoting);

  if (source.options.columns.empty() && DiscordPackages::is_table_header(header.columns.names)) {
    return read_package_rows(input, source, header, packages);
  }

  const bool is_discord_export = discord_exporter::is_table_header(header.columns.names) &&
                                 (discord_exporter::is_named_as_export(source.path) ||
                                  header.columns.names.back() == "reactions");
  source.state().product = is_discord_export ? Product::kDiscordExporter : Product::kOther;
  return read_message_rows(input, source, header);
}

}  // namespace levee::archive
