#include "archive/formats/table.h"

#include "archive/formats/discord_exporter.h"
#include "archive/formats/encoding.h"
#include "archive/formats/quoting.h"
#include "archive/formats/spelling.h"
#include "archive/formats/table_row.h"

namespace levee::archive {
namespace {

constexpr std::uint64_t kLinesAboveHeader = 50;
constexpr std::size_t kMaxHeaderBytes = 64 << 10;

struct Header {
  // Where no line will do, the one that ranks highest is the one to complain about.
  auto rank() const { return std::tuple(!columns.fault, columns.found, columns.names.size()); }

  std::uint64_t line = 0;
  CsvDialect dialect;
  Cells cells;
  Columns columns;
  bool has_quotes = false;
  bool has_returns = false;  // At the ends of the file's lines.
};

Header as_header(std::string_view line, char separator, const ReadOptions& options) {
  const Cells bare = split_line(line, {.separator = separator});
  const bool is_padded = bare.size() > 1 && bare[1].starts_with(' ');

  Header header{.dialect = {.separator = separator, .is_padded = is_padded}};
  header.has_quotes = line.contains('"');
  header.cells = split_line(line, header.dialect);
  header.columns = Columns::find(header.cells, options.columns);
  return header;
}

// Reads up to and with the header.
Result<Header> find_header(Input& input, const Source& source) {
  const bool has_returns = input.peek(kMaxHeaderBytes).contains('\r');

  std::optional<Header> best;
  bool is_text = true;
  for (std::uint64_t number = 1; number <= kLinesAboveHeader + 1; ++number) {
    const std::string_view line = LEVEE_TRY(input.read_line(Input::LineEnd::kLineFeedOrReturn));
    if (line.empty() || line.size() > kMaxHeaderBytes) {
      break;
    }

    is_text = is_text && is_utf8(line) && !line.contains('\0');
    for (const char separator : {',', ';', '\t', '|'}) {
      Header header = as_header(line, separator, source.options);
      header.line = number;
      header.has_returns = has_returns;
      if (header.columns.names.size() > 1 && (!best || header.rank() > best->rank())) {
        best = std::move(header);
      }
    }
    if (best && !best->columns.fault) {
      break;
    }
  }

  const bool is_whole = best && !best->columns.fault;
  const bool is_of_messages = is_whole || (best && !source.may_be_prose() &&
                                           (best->columns.content || best->columns.author));
  if (!is_text) {
    return fail(is_of_messages ? Code::kFailedPrecondition : Code::kNotFound, "{}", kNeedsEncoding);
  }
  if (is_whole) {
    return std::move(*best);
  }

  if (!best) {
    return unrecognised("it is neither JSON, nor a table with a header");
  }
  const Error& fault = *best->columns.fault;
  return at_line(best->line, {is_of_messages ? fault.code : Code::kNotFound, fault.message});
}

Result<Cells> checked(Result<Cells> row, const Columns& columns) {
  Cells cells = LEVEE_TRY(std::move(row));

  const std::size_t width = columns.names.size();
  if (cells.size() > width && !std::all_of(cells.begin() + width, cells.end(), is_blank)) {
    return invalid("the row has {} cells and the header {}: text with a separator needs quotes",
                   cells.size(), width);
  }
  return cells;
}

using TakeRow = std::function<Result<>(std::uint64_t line, const Cells& cells)>;
using VisitRow = std::function<Result<>(CsvRows::Row& row)>;

Result<> read_rows(Input& input, CsvDialect dialect, std::uint64_t first_line,
                   const VisitRow& visit) {
  CsvRows rows(input, dialect, first_line);
  while (std::optional<CsvRows::Row> row = LEVEE_TRY(rows.next())) {
    LEVEE_TRY(visit(*row));
  }
  return {};
}

// From the first row that reads differently with and without quoting, the rows wait for the end of
// the file to show which it has.
Result<> read_rows_of_unknown_quoting(Input& input, const Header& header, const VisitRow& visit) {
  QuotingDetector detector(header.dialect, header.columns.names.size(), header.has_returns);
  Backlog waiting;
  LEVEE_TRY(read_rows(input, header.dialect, header.line + 1, [&](CsvRows::Row& row) {
    detector.add(row);
    return detector.first_difference() == 0
               ? visit(row)
               : waiting.add(ByteWriter().varint(row.line).raw(row.text).view());
  }));

  CsvDialect dialect = header.dialect;
  dialect.quoting = LEVEE_TRY(detector.conclude());
  return waiting.release([&](std::string_view held) {
    ByteReader in(held);
    const std::uint64_t line = in.varint();
    Input text(in.rest());
    return read_rows(text, dialect, line, visit);
  });
}

// Refuses the malformed rows, and leaves out those that are empty or repeat the header.
Result<> for_each_row(Input& input, const Source& source, const Header& header,
                      const TakeRow& take) {
  const auto visit = [&](CsvRows::Row& row) -> Result<> {
    // One such row casts doubt on all the others, unless the user has said that it is UTF-8.
    if (row.text.size() <= kMaxRecordBytes && !is_utf8(row.text)) {
      if (source.options.encoding.empty()) {
        return needs_flag("line {}: {}", row.line, kNeedsEncoding);
      }
      row.cells = invalid("the row is not valid UTF-8");
    }

    const Result<Cells> cells = checked(std::move(row.cells), header.columns);
    if (!cells) {
      return source.sink.take(source.at(row.line), Failure(cells.error()));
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

Result<> read_package_rows(Input& input, const Source& source, const Header& header,
                           DiscordPackages& packages) {
  const std::vector<std::string>& names = header.columns.names;

  return for_each_row(input, source, header, [&](std::uint64_t line, const Cells& cells) {
    Fields message;
    for (std::size_t index = 0; index < std::min(cells.size(), names.size()); ++index) {
      message.append(names[index], cells[index]);
    }
    return packages.hold(source, source.at(line), message);
  });
}

// From the first row with an ambiguous date on, the rows wait for the end of the file.
Result<> read_message_rows(Input& input, const Source& source, const Header& header) {
  RowReader reader = LEVEE_TRY(RowReader::open(header.columns, source));
  const auto deliver = [&](std::uint64_t line, const Cells& cells) {
    return source.sink.take(source.at(line), reader.to_record(cells));
  };

  Backlog waiting;
  bool is_waiting = false;
  Result<> read = for_each_row(input, source, header, [&](std::uint64_t line, const Cells& cells) {
    is_waiting = reader.must_wait(cells) || is_waiting;
    if (!is_waiting) {
      return deliver(line, cells);
    }

    ByteWriter held;
    held.varint(line);
    for (const std::string& cell : cells) {
      held.sized(cell);
    }
    return waiting.add(held.view());
  });

  if (!read && read.error().code != Code::kInvalidArgument) {
    return read;
  }

  LEVEE_TRY(waiting.release([&](std::string_view held) {
    ByteReader in(held);
    const std::uint64_t line = in.varint();

    Cells cells;
    while (!in.at_end()) {
      cells.emplace_back(in.sized());
    }
    return deliver(line, cells);
  }));
  return read;
}

}  // namespace

Result<> read_table(Input& input, const Source& source, DiscordPackages& packages) {
  const Header header = LEVEE_TRY(find_header(input, source));
  source.state().use(ReadFlag::kMap);
  source.state().use(ReadFlag::kQuoting);

  if (source.options.columns.empty() && DiscordPackages::is_table_header(header.columns.names)) {
    return read_package_rows(input, source, header, packages);
  }

  const bool is_discords = discord_exporter::is_table_header(header.columns.names) &&
                           (discord_exporter::is_named_as_export(source.path) ||
                            header.columns.names.back() == "reactions");
  source.state().product = is_discords ? Product::kDiscordExporter : Product::kOther;
  return read_message_rows(input, source, header);
}

}  // namespace levee::archive
