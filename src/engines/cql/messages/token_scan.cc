#include "engines/cql/messages/token_scan.h"

#include "engines/cql/messages/row_format.h"
#include "engines/cql/side_format.h"

namespace levee::cql {

using messages::ChannelWrites;

namespace {

// In the order of store_ranges.
enum class ScannedTable { kChannels, kNonces, kChanges, kMessages, kSide, kTransientSide };

void add_record(ScannedTable table, CellReader& cells, ChannelWrites& writes) {
  switch (table) {
    case ScannedTable::kChannels:
      writes.purge_before = cells.id();
      return;
    case ScannedTable::kNonces:
      return writes.nonces.push_back(read_nonce(cells));
    case ScannedTable::kChanges:
      return writes.changes.push_back(read_change(cells));
    case ScannedTable::kMessages:
      return writes.rows.push_back(read_row(cells));
    case ScannedTable::kSide:
    case ScannedTable::kTransientSide:
      if (std::optional<messages::SideRecord> record = read_side_record(writes.channel, cells)) {
        writes.side.push_back(std::move(*record));
      }
      return;
  }
}

}  // namespace

// A checkpoint names a table by its position here, so a new table goes last.
const TokenRanges& store_ranges() {
  static const TokenRanges ranges({
      {"channels",
       "channel_id",
       {"channel_id", "purged_before"},
       "",
       SliceType::kBigint,
       /*one_row_per_partition=*/true},
      {"nonces", "channel_id", {"channel_id", "author_id", "nonce", "message_id"}},
      {"changes", "channel_id", {"channel_id", "version", "kind", "message_id"}, "version"},
      {"messages",
       "channel_id, bucket",
       {"channel_id", "message_id", "body", "deletion"},
       "message_id"},
      {"side",
       "scope, space, part",
       {"scope", "space", "part", "key", "value"},
       "key",
       SliceType::kBlob},
      {"transient_side",
       "scope, space, part",
       {"scope", "space", "part", "key", "value"},
       "key",
       SliceType::kBlob},
  });
  return ranges;
}

std::vector<messages::ScanRange> ranges_to_sweep() {
  std::vector<messages::ScanRange> ranges;
  for (const ScannedTable table : {ScannedTable::kChannels, ScannedTable::kNonces,
                                   ScannedTable::kSide, ScannedTable::kTransientSide}) {
    ranges.push_back(TokenRanges::whole_table(std::to_underlying(table)));
  }
  return ranges;
}

Task<Result<messages::ScanPage>> scan_tokens(Session& session, const messages::ScanRange& range,
                                             std::size_t limit) {
  const TokenRanges::Page page = LEVEE_CO_TRY(co_await store_ranges().read(session, range, limit));

  std::vector<ChannelWrites> groups;
  std::optional<std::int64_t> partition;
  for (CellReader cells = page.rows.reader(); !cells.at_end();) {
    const std::optional<std::int64_t> token = cells.bigint();
    const std::string_view channel = cells.text().value_or("");
    if (std::exchange(partition, token) != token || groups.back().channel != channel) {
      groups.push_back({.channel = std::string(channel)});
    }
    add_record(static_cast<ScannedTable>(page.table), cells, groups.back());
  }

  std::erase_if(groups, std::mem_fn(&ChannelWrites::empty));
  co_return messages::ScanPage{std::move(groups), page.rest};
}

}  // namespace levee::cql
