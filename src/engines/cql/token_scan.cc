#include "engines/cql/token_scan.h"

#include <array>
#include <limits>

#include "base/bytes.h"
#include "engines/cql/row_format.h"

namespace levee::cql {

using messages::ChannelWrites;
using messages::ScanRange;

namespace {

// No partition has the least token, so a span can leave out its start.
constexpr std::int64_t kLeastToken = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kGreatestToken = std::numeric_limits<std::int64_t>::max();

// Cassandra can't bound a page in bytes, and a message may hold 256 KiB.
constexpr std::size_t kMaxScanRows = 256;

struct ScannedTable {
  std::string_view statement;
  void (*add_record)(CellReader& cells, ChannelWrites& writes);
};

constexpr std::array<ScannedTable, 4> kScannedTables = {{
    {R"(SELECT DISTINCT channel_id, purged_before FROM $keyspace.channels
        WHERE token(channel_id) > ? AND token(channel_id) <= ?)",
     [](CellReader& cells, ChannelWrites& writes) { writes.purge_before = cells.id(); }},
    {R"(SELECT channel_id, author_id, nonce, message_id FROM $keyspace.nonces
        WHERE token(channel_id) > ? AND token(channel_id) <= ?)",
     [](CellReader& cells, ChannelWrites& writes) { writes.nonces.push_back(read_nonce(cells)); }},
    {R"(SELECT channel_id, version, kind, message_id FROM $keyspace.changes
        WHERE token(channel_id) > ? AND token(channel_id) <= ?)",
     [](CellReader& cells, ChannelWrites& writes) {
       writes.changes.push_back(read_change(cells));
     }},
    {R"(SELECT channel_id, message_id, body, deletion FROM $keyspace.messages
        WHERE token(channel_id, bucket) > ? AND token(channel_id, bucket) <= ?)",
     [](CellReader& cells, ChannelWrites& writes) { writes.rows.push_back(read_row(cells)); }},
}};

std::string scan_position(std::uint8_t table, std::int64_t start, std::string_view paging_state) {
  return ByteWriter().byte(table).ascending(start).raw(paging_state).take();
}

std::vector<ChannelWrites> group_by_channel(const ScannedTable& table, const Rows& rows) {
  std::vector<ChannelWrites> groups;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    const std::string_view channel = cells.text().value_or("");
    if (groups.empty() || groups.back().channel != channel) {
      groups.push_back({.channel = std::string(channel)});
    }
    table.add_record(cells, groups.back());
  }

  std::erase_if(groups, std::mem_fn(&ChannelWrites::empty));
  return groups;
}

}  // namespace

std::vector<ScanRange> split_tokens(std::size_t count) {
  count = std::max<std::size_t>(count, 1);
  const std::uint64_t width = std::numeric_limits<std::uint64_t>::max() / count;

  std::vector<ScanRange> ranges;
  for (std::int64_t start = kLeastToken; ranges.size() < count;) {
    const bool is_last = ranges.size() + 1 == count;
    const std::int64_t end = is_last ? kGreatestToken : static_cast<std::int64_t>(start + width);
    ranges.push_back({scan_position(0, start, ""), ByteWriter().ascending(end).take()});
    start = end;
  }
  return ranges;
}

Task<Result<messages::ScanPage>> scan_tokens(Session& session, const ScanRange& range,
                                             std::size_t limit) {
  ByteReader begin(range.begin);
  const std::uint8_t index = begin.byte();
  const std::int64_t start = begin.ascending();
  const std::int64_t end = ByteReader(range.end).ascending();
  if (!begin.ok() || index >= kScannedTables.size()) {
    co_return invalid("that is not a range of a CQL store");
  }

  const ScannedTable& table = kScannedTables[index];
  const Rows rows = LEVEE_CO_TRY(co_await session.read_page(
      table.statement, Cells().bigint(start).bigint(end),
      std::clamp<std::size_t>(limit, 1, kMaxScanRows), std::string(begin.rest())));

  messages::ScanPage page = {.writes = group_by_channel(table, rows)};
  const std::uint8_t next = rows.paging_state.empty() ? index + 1 : index;
  if (next < kScannedTables.size()) {
    page.rest = {scan_position(next, start, rows.paging_state), range.end};
  }
  co_return page;
}

}  // namespace levee::cql
