#include "engines/cql/scan/token_ranges.h"

#include <limits>

#include "base/bytes.h"

namespace levee::cql {

using messages::ScanRange;

namespace {

// Cassandra can't bound a page in bytes, and a message may hold 256 KiB.
constexpr std::size_t kMaxScanRows = 256;
constexpr std::size_t kNarrowInto = 16;

// Both ends are included.
struct Interval {
  std::int64_t first = std::numeric_limits<std::int64_t>::min();
  std::int64_t last = std::numeric_limits<std::int64_t>::max();

  bool operator==(const Interval&) const = default;

  std::vector<Interval> divide(std::size_t count) const {
    const __int128 width = (static_cast<__int128>(last) - first) / count + 1;

    std::vector<Interval> parts;
    for (__int128 start = first; start <= last; start += width) {
      const __int128 end = std::min<__int128>(start + width - 1, last);
      parts.push_back({static_cast<std::int64_t>(start), static_cast<std::int64_t>(end)});
    }
    return parts;
  }
};

struct TokenSpan {
  static TokenSpan of(const ScanRange& range) {
    ByteReader begin(range.begin);
    ByteReader end(range.end);
    return {
        .table = begin.byte(),
        .last_table = end.byte(),
        .tokens = {end.ascending(), end.ascending()},
        .slice = {end.ascending(), end.ascending()},
        .reached = begin.ascending(),
        .paging_state = std::string(begin.rest()),
    };
  }

  ScanRange range() const {
    ByteWriter end;
    end.byte(last_table).ascending(tokens.first).ascending(tokens.last);
    end.ascending(slice.first).ascending(slice.last);
    return {ByteWriter().byte(table).ascending(reached).raw(paging_state).take(), end.take()};
  }

  // The same span in the tables after this one.
  std::optional<ScanRange> in_later_tables() const {
    const TokenSpan later{static_cast<std::uint8_t>(table + 1), last_table, tokens};
    return table < last_table ? std::optional(later.range()) : std::nullopt;
  }

  std::uint8_t table = 0;
  std::uint8_t last_table = 0;
  Interval tokens;
  Interval slice;

  // How far `table` has been read: the last token seen, and where the database will resume.
  std::int64_t reached = Interval().first;
  std::string paging_state;
};

// No partition has the least token, so a statement can always start just before its span.
constexpr Interval kAllTokens{.first = Interval().first + 1};

std::string token_statement(const TokenTable& table) {
  return fmt::format(
      "SELECT {0}token({1}), {2} FROM $keyspace.{3} WHERE token({1}) > ? AND token({1}) <= ?",
      table.one_row_per_partition ? "DISTINCT " : "", table.partition_key,
      fmt::join(table.columns, ", "), table.name);
}

// Returns the statement's further conditions, and adds their values.
std::string slice_conditions(const TokenTable& table, Interval slice, Cells& bounds) {
  if (table.slice_type == SliceType::kBigint) {
    bounds.bigint(slice.first).bigint(slice.last);
    return fmt::format(" AND {0} >= ? AND {0} <= ?", table.slice_column);
  }

  std::string conditions;
  if (slice.first != Interval().first) {
    bounds.text(ByteWriter().ascending(slice.first).take());
    conditions += fmt::format(" AND {} >= ?", table.slice_column);
  }
  if (slice.last != Interval().last) {
    bounds.text(ByteWriter().ascending(slice.last + 1).take());
    conditions += fmt::format(" AND {} < ?", table.slice_column);
  }
  return conditions;
}

}  // namespace

ScanRange TokenRanges::whole_table(std::size_t table) {
  const auto index = static_cast<std::uint8_t>(table);
  return TokenSpan{index, index, kAllTokens}.range();
}

std::vector<ScanRange> TokenRanges::split(std::size_t count) const {
  const auto last_table = static_cast<std::uint8_t>(tables_.size() - 1);

  std::vector<ScanRange> ranges;
  for (const Interval tokens : kAllTokens.divide(std::max<std::size_t>(count, 1))) {
    ranges.push_back(TokenSpan{0, last_table, tokens}.range());
  }
  return ranges;
}

std::vector<ScanRange> TokenRanges::subdivide(const ScanRange& range) const {
  const TokenSpan span = TokenSpan::of(range);
  const Interval unread{std::max(span.tokens.first, span.reached), span.tokens.last};

  std::vector<ScanRange> parts;
  if (unread.first < unread.last) {
    for (const Interval tokens : unread.divide(kNarrowInto)) {
      parts.push_back(TokenSpan{span.table, span.table, tokens}.range());
    }
  } else if (!tables_.at(span.table).slice_column.empty()) {
    for (const Interval slice : span.slice.divide(kNarrowInto)) {
      parts.push_back(TokenSpan{span.table, span.table, unread, slice}.range());
    }
  } else {
    parts.push_back(TokenSpan{span.table, span.table, unread}.range());
  }

  if (std::optional<ScanRange> later = span.in_later_tables()) {
    parts.push_back(std::move(*later));
  }
  return parts.size() > 1 ? parts : std::vector<ScanRange>();
}

std::string TokenRanges::describe(const ScanRange& range) const {
  const TokenSpan span = TokenSpan::of(range);
  const TokenTable& table = tables_.at(span.table);

  std::string text = fmt::format("table {}, tokens {} to {}", table.name,
                                 std::max(span.tokens.first, span.reached), span.tokens.last);
  if (span.slice != Interval()) {
    text += fmt::format(", {} {} to {}", table.slice_column, span.slice.first, span.slice.last);
  }
  return text;
}

Task<Result<TokenRanges::Page>> TokenRanges::read(Session& session, const ScanRange& range,
                                                  std::size_t limit) const {
  TokenSpan span = TokenSpan::of(range);
  const TokenTable& table = tables_.at(span.table);

  std::string statement = token_statement(table);
  Cells bounds;
  bounds.bigint(span.tokens.first - 1).bigint(span.tokens.last);
  if (span.slice != Interval()) {
    statement += slice_conditions(table, span.slice, bounds) + " ALLOW FILTERING";
  }

  Page page{.table = span.table};
  page.rows = LEVEE_CO_TRY(co_await session.read_page(
      statement, bounds, std::clamp<std::size_t>(limit, 1, kMaxScanRows), span.paging_state));

  for (CellReader cells = page.rows.reader(); !cells.at_end();) {
    span.reached = cells.bigint().value_or(span.reached);
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      cells.text();
    }
  }

  span.paging_state = page.rows.paging_state;
  page.rest = span.paging_state.empty() ? span.in_later_tables() : span.range();
  co_return page;
}

}  // namespace levee::cql
