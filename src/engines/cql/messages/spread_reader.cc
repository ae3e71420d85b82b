#include "engines/cql/messages/spread_reader.h"

#include <algorithm>
#include <map>

#include "engines/cql/concurrent_reads.h"

namespace levee::cql {
namespace {

// A partition is asked for twice its even share and this many more, so that it rarely falls short.
constexpr std::size_t kSpareRowsPerPartition = 8;

}  // namespace

SpreadReader::SpreadReader(Session& session, SpreadList list, Range range)
    : session_(session), list_(std::move(list)), range_(std::move(range)) {}

Task<Result<std::vector<SpreadReader::Entry>>> SpreadReader::peek(std::size_t wanted,
                                                                  std::string_view selector) {
  const std::size_t partitions = list_.partitions;
  wanted = std::clamp<std::size_t>(wanted, 1, kMaxRows);
  const std::size_t rows_each =
      std::min({wanted, 2 * wanted / partitions + kSpareRowsPerPartition, kMaxRows / partitions});

  Rows rows;
  if (range_.to.empty() || range_.from < range_.to) {
    rows = LEVEE_CO_TRY(co_await select(rows_each, selector));
  }

  std::vector<Entry> entries;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    entries.push_back(
        {std::string(cells.text().value_or("")), std::string(cells.text().value_or(""))});
  }
  std::ranges::sort(entries, {}, &Entry::key);
  if (!is_ascending()) {
    std::ranges::reverse(entries);
  }

  // A partition that gave all that it was asked for may have more, so later keys can't be trusted.
  std::map<std::string, std::size_t> given;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (++given[list_.part_of(entries[index].key)] == rows_each) {
      entries.resize(index + 1);
      last_key_.reset();
      co_return entries;
    }
  }

  is_exhausted_ = entries.empty();
  last_key_ = entries.empty() ? "" : entries.back().key;
  co_return entries;
}

void SpreadReader::advance_past(std::string_view key) {
  is_exhausted_ = key == last_key_;
  if (is_ascending()) {
    range_.from = messages::key_after(key);
  } else {
    range_.to = key;
  }
}

// The databases refuse to page an IN that has an ORDER BY. So a descending read takes a statement
// for each partition.
Task<Result<Rows>> SpreadReader::select(std::size_t rows_each, std::string_view selector) {
  const std::string text = fmt::format(
      "SELECT key, {} FROM $keyspace.{} WHERE scope = ? AND space = ? AND part {} ? AND key >= ? "
      "{}{} LIMIT ?",
      selector, list_.table(), is_ascending() ? "IN" : "=", range_.to.empty() ? "" : "AND key < ? ",
      is_ascending() ? "PER PARTITION LIMIT ?" : "ORDER BY key DESC");

  const auto add_bounds = [&](Cells& values) -> Cells& {
    values.text(range_.from);
    return (range_.to.empty() ? values : values.text(range_.to)).limit(rows_each);
  };
  const Cells list = Cells().text(list_.scope).integer(list_.space);

  std::vector<BoundStatement> statements;
  if (is_ascending()) {
    Cells parts;
    for (int index = 0; index < list_.partitions; ++index) {
      parts.text(list_.part_at(index));
    }
    Cells values = list;
    add_bounds(values.list(list_.partitions, parts)).limit(rows_each * list_.partitions);
    statements.push_back({text, std::move(values)});
  } else {
    for (int index = 0; index < list_.partitions; ++index) {
      Cells values = list;
      add_bounds(values.text(list_.part_at(index)));
      statements.push_back({text, std::move(values)});
    }
  }
  co_return co_await read_concurrently(session_, std::move(statements), list_.partitions);
}

}  // namespace levee::cql
