#include "engines/cql/messages/record_drop.h"

#include <map>

#include "base/run_bounded.h"
#include "engines/cql/concurrent_reads.h"
#include "engines/cql/messages/channel_index.h"
#include "engines/cql/messages/writer.h"
#include "engines/cql/side_format.h"

namespace levee::cql {

using messages::ChannelWrites;
using messages::SideRecord;

namespace {

constexpr std::size_t kDropsAtOnce = 8;

constexpr std::string_view kDeleteNonce = R"(
    DELETE FROM $keyspace.nonces USING TIMESTAMP ?
    WHERE channel_id = ? AND author_id = ? AND nonce = ?)";

constexpr std::string_view kSelectRowBelow = R"(
    SELECT message_id FROM $keyspace.messages
    WHERE channel_id = ? AND bucket = ? AND message_id < ? LIMIT 1)";

// A list, and a value of the column `part`.
using SidePartition = std::pair<messages::SideList, std::string>;

// The version through which each key is dropped.
using DeadVersions = std::map<std::string_view, messages::Version>;

Task<Result<>> write_each(Session& session, std::string_view statement, Batches batches) {
  std::vector<Cells> all = batches.take();
  for (Cells& batch : all) {
    LEVEE_CO_TRY(co_await session.write(statement, std::move(batch)));
  }
  co_return Result<>();
}

// It reads the timestamps, because a repair writes a record with a later one than its version's.
Task<Result<>> drop_in_partition(Session& session, const SidePartition& partition,
                                 DeadVersions dead) {
  const auto& [list, part] = partition;
  const SpreadList spread = SpreadList::of(list);
  const std::string select = fmt::format(
      "SELECT key, value, WRITETIME(value) FROM $keyspace.{} "
      "WHERE scope = ? AND space = ? AND part = ? AND key IN ?",
      spread.table());
  const std::string remove = fmt::format(
      "DELETE FROM $keyspace.{} USING TIMESTAMP ? "
      "WHERE scope = ? AND space = ? AND part = ? AND key = ?",
      spread.table());

  Cells keys;
  for (const auto& [key, version] : dead) {
    keys.text(key);
  }
  const Rows rows = LEVEE_CO_TRY(co_await session.read(
      select, Cells().text(list.scope).integer(spread.space).text(part).list(dead.size(), keys)));

  Batches deletions;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    const std::string_view key = cells.text().value_or("");
    const std::optional<SideRecord> stored =
        messages::decode_side_value({}, cells.text().value_or(""));
    const std::optional<std::int64_t> timestamp = cells.bigint();

    if (stored && timestamp && stored->version <= dead.at(key)) {
      Cells& values = deletions.next().bigint(*timestamp);
      values.text(list.scope).integer(spread.space).text(part).text(key);
    }
  }
  co_return co_await write_each(session, remove, std::move(deletions));
}

Task<Result<>> drop_side_records(Session& session, std::span<const ChannelWrites> records) {
  std::map<SidePartition, std::vector<DeadVersions>> partitions;
  for (const ChannelWrites& channel : records) {
    for (const SideRecord& record : channel.side) {
      const auto& [list, key] = record.key;
      std::vector<DeadVersions>& lookups = partitions[{list, SpreadList::of(list).part_of(key)}];
      if (lookups.empty() || lookups.back().size() == kKeysPerLookup) {
        lookups.emplace_back();
      }
      lookups.back().emplace(key, record.version);
    }
  }

  std::vector<Task<Result<>>> drops;
  for (auto& [partition, lookups] : partitions) {
    for (DeadVersions& dead : lookups) {
      drops.push_back(drop_in_partition(session, partition, std::move(dead)));
    }
  }
  co_return co_await run_bounded(std::move(drops), kDropsAtOnce);
}

Task<Result<>> drop_nonces(Session& session, const ChannelWrites& records) {
  Batches deletions;
  for (const auto& [nonce, id] : records.nonces) {
    Cells& values = deletions.next().bigint(timestamp_of(id));
    values.text(records.channel).text(nonce.author_id).text(nonce.text);
  }
  return write_each(session, kDeleteNonce, std::move(deletions));
}

// A purge leaves no bucket listed below its own. So a late row is in that one, or has listed its
// bucket. Either way, the purge is made again.
Task<Result<>> drop_rows_below_purge(Session& session, Buckets buckets, ListingCache& listed,
                                     const ChannelWrites& records) {
  const std::string& channel = records.channel;
  const BucketList oldest = LEVEE_CO_TRY(
      co_await list_buckets(session, channel,
                            {buckets.of(messages::kBeforeAll), buckets.of(messages::kAfterAll),
                             messages::Order::kOldestFirst, 1}));
  if (oldest.buckets.empty() || oldest.purged_before == messages::kBeforeAll) {
    co_return Result<>();
  }

  const Bucket last = buckets.of(oldest.purged_before);
  bool has_late_rows = oldest.buckets.front() < last;
  if (oldest.buckets.front() == last) {
    const Rows below = LEVEE_CO_TRY(co_await session.read(
        kSelectRowBelow, Cells().text(channel).integer(last).id(oldest.purged_before)));
    has_late_rows = !below.cells.empty();
  }
  if (!has_late_rows) {
    co_return Result<>();
  }

  const ChannelWrites purge{.channel = channel, .purge_before = oldest.purged_before};
  co_return co_await apply_writes(session, buckets, listed, {&purge, 1});
}

}  // namespace

Task<Result<>> drop_records(Session& session, Buckets buckets, ListingCache& listed,
                            std::span<const ChannelWrites> records) {
  std::vector<Task<Result<>>> drops;
  drops.push_back(drop_side_records(session, records));
  for (const ChannelWrites& channel : records) {
    if (!channel.nonces.empty()) {
      drops.push_back(drop_nonces(session, channel));
    }
    if (channel.purge_before) {
      drops.push_back(drop_rows_below_purge(session, buckets, listed, channel));
    }
  }

  // Another statement may have been applied.
  Result<> dropped = co_await run_bounded(std::move(drops), kDropsAtOnce);
  if (!dropped) {
    dropped.error().code = Code::kUnknown;
  }
  co_return dropped;
}

messages::EngineRemainder remainder_in(const Url& url) {
  return {
      .location = fmt::format("{}{}/{}", kUrlScheme, fmt::join(url.nodes, ","), url.keyspace),
      .detail =
          "The cluster's table files keep the erased text until they are compacted: repair the "
          "keyspace, and then run the command on every node. Tombstones keep the names in their "
          "keys until a compaction after gc_grace_seconds, which is 10 days. The commit log keeps "
          "recent writes until its segments are replaced, and snapshots and the cluster's own "
          "backups keep everything until you remove them.",
      .command = fmt::format("nodetool flush {0} && nodetool compact {0}", url.keyspace),
  };
}

}  // namespace levee::cql
