#include "engines/cql/messages/writer.h"

#include <set>

#include "base/run_bounded.h"
#include "engines/cql/batches.h"
#include "engines/cql/messages/channel_index.h"
#include "engines/cql/messages/row_format.h"
#include "engines/cql/side_format.h"

namespace levee::cql {

using messages::ChannelWrites;
using messages::kBeforeAll;
using messages::MessageId;
using messages::Row;
using messages::SideRecord;
using messages::Version;

namespace {

constexpr std::size_t kChannelsAtOnce = 32;
constexpr std::size_t kStatementsAtOnce = 4;
constexpr std::size_t kSidePartitionsAtOnce = 16;
constexpr std::size_t kMaxErasedBuckets = 100'000;

constexpr std::string_view kInsertBucket = R"(
    INSERT INTO $keyspace.channels (channel_id, bucket) VALUES (?, ?) USING TIMESTAMP ?)";

constexpr std::string_view kSetHasSummaries = R"(
    INSERT INTO $keyspace.channels (channel_id, has_summaries) VALUES (?, ?) USING TIMESTAMP ?)";

constexpr std::string_view kInsertNonce = R"(
    INSERT INTO $keyspace.nonces (channel_id, author_id, nonce, message_id)
    VALUES (?, ?, ?, ?) USING TIMESTAMP ? AND TTL 4200)";

static_assert(std::chrono::seconds(4200) > messages::kNonceRetention);

constexpr std::string_view kInsertChange = R"(
    INSERT INTO $keyspace.changes (channel_id, version, kind, message_id)
    VALUES (?, ?, ?, ?) USING TIMESTAMP ?)";

constexpr std::string_view kRaiseHighWater = R"(
    INSERT INTO $keyspace.channels (channel_id, high_water) VALUES (?, ?) USING TIMESTAMP ?)";

constexpr std::string_view kRaiseWatermark = R"(
    INSERT INTO $keyspace.channels (channel_id, purged_before) VALUES (?, ?) USING TIMESTAMP ?)";

constexpr std::string_view kEraseRows = R"(
    DELETE FROM $keyspace.messages USING TIMESTAMP ?
    WHERE channel_id = ? AND bucket = ? AND message_id < ?)";

constexpr std::string_view kEraseBuckets = R"(
    DELETE FROM $keyspace.channels USING TIMESTAMP ?
    WHERE channel_id = ? AND bucket >= ? AND bucket <= ?)";

// Returns the newest version of an edit, delete or purge. A send's version is its row's ID.
Version newest_revision(const ChannelWrites& writes) {
  Version newest = writes.purge_before.value_or(kBeforeAll);
  for (const Row& row : writes.rows) {
    if (row.message.version != row.message.id) {
      newest = std::max(newest, row.message.version);
    }
  }
  for (const messages::ChangeRecord& change : writes.changes) {
    newest = std::max(newest, change.version);
  }
  return newest;
}

BoundStatement statement_for(std::string_view channel, ChannelFact fact) {
  if (fact == ChannelFact::kIsInAccountIndex) {
    SideBatches index;
    index.add_to_account_index(channel);
    return index.take().front();
  }

  // Either value makes the channel's partition exist. True has the later timestamp, so it stays.
  const bool has_summaries = fact == ChannelFact::kHasSummaries;
  const std::int64_t timestamp = timestamp_of(Version{0}) + (has_summaries ? 1 : 0);
  return {kSetHasSummaries, Cells().text(channel).boolean(has_summaries).bigint(timestamp)};
}

// Each fact with its channel.
using ChannelFacts = std::set<std::pair<std::string_view, ChannelFact>>;

ChannelFacts facts_implied_by(std::span<const SideRecord> records) {
  ChannelFacts facts;
  for (const SideRecord& record : records) {
    const messages::SideList& list = record.key.list;
    if (list.space == messages::Space::kSummaries) {
      facts.emplace(list.scope, ChannelFact::kHasSummaries);
    } else if (lists_channel(list.space)) {
      facts.emplace(list.scope, ChannelFact::kExists);
      facts.emplace(list.scope, ChannelFact::kIsInAccountIndex);
    }
  }
  return facts;
}

// Performs one call of apply_writes or apply_side_over.
class MessageWriter {
 public:
  MessageWriter(Session& session, Buckets buckets, ListingCache& listed)
      : session_(session), buckets_(buckets), listed_(listed) {}

  // Gives a failure the code kUnknown if an earlier statement may have been applied.
  Result<> outcome_of(Result<> result) const {
    if (!result && may_have_written_) {
      result.error().code = Code::kUnknown;
    }
    return result;
  }

  Task<Result<>> apply(const ChannelWrites& writes) {
    LEVEE_CO_TRY(co_await write_prerequisites(writes));
    LEVEE_CO_TRY(co_await write_rows(writes));
    if (!writes.side.empty()) {
      LEVEE_CO_TRY(co_await write_side(writes.side, /*beaten=*/std::nullopt));
    }
    if (writes.purge_before) {
      LEVEE_CO_TRY(co_await purge(writes.channel, *writes.purge_before));
    }
    co_return Result<>();
  }

  // The records beat whatever has a timestamp below `beaten`, if that is given.
  Task<Result<>> write_side(std::span<const SideRecord> records,
                            std::optional<std::int64_t> beaten) {
    Statements listings;
    for (const auto& [channel, fact] : facts_implied_by(records)) {
      add_unless_listed(listings, channel, fact);
    }
    LEVEE_CO_TRY(co_await run_bounded(std::move(listings), kStatementsAtOnce));

    SideBatches batches;
    for (const SideRecord& record : records) {
      const std::int64_t timestamp = SideBatches::timestamp_for(record);
      batches.add(record, beaten ? std::max(*beaten, timestamp + 1) : timestamp);
    }

    Statements statements;
    for (BoundStatement& batch : batches.take()) {
      statements.push_back(write(batch.text, std::move(batch.values)));
    }
    co_return co_await run_bounded(std::move(statements), kSidePartitionsAtOnce);
  }

 private:
  using Statements = std::vector<Task<Result<>>>;

  void add_unless_listed(Statements& statements, std::string_view channel, ChannelFact fact) {
    if (!listed_.contains(channel, fact)) {
      statements.push_back(write_fact(channel, fact));
    }
  }

  Task<Result<>> write_fact(std::string_view channel, ChannelFact fact) {
    BoundStatement statement = statement_for(channel, fact);
    LEVEE_CO_TRY(co_await write(statement.text, std::move(statement.values)));
    listed_.add(channel, fact);
    co_return Result<>();
  }

  Task<Result<>> write_prerequisites(const ChannelWrites& writes) {
    const std::string& channel = writes.channel;
    const std::set<Bucket> new_buckets = unlisted_buckets(writes);

    Batches listings;
    for (const Bucket bucket : new_buckets) {
      listings.next().text(channel).integer(bucket).bigint(timestamp_of(buckets_.first_id(bucket)));
    }

    Batches nonces;
    for (const auto& [nonce, id] : writes.nonces) {
      Cells& values = nonces.next().text(channel);
      values.text(nonce.author_id).text(nonce.text).id(id).bigint(timestamp_of(id));
    }

    Batches changes;
    for (const auto& [version, kind, id] : writes.changes) {
      Cells& values = changes.next().text(channel);
      values.id(version).integer(std::to_underlying(kind)).id(id).bigint(timestamp_of(version));
    }

    Statements statements;
    add(statements, kInsertBucket, listings.take());
    add(statements, kInsertNonce, nonces.take());
    add(statements, kInsertChange, changes.take());
    if (!new_buckets.empty() || writes.purge_before) {
      add_unless_listed(statements, channel, ChannelFact::kIsInAccountIndex);
    }
    if (const Version newest = newest_revision(writes); newest != kBeforeAll) {
      statements.push_back(raise(kRaiseHighWater, channel, newest));
    }
    LEVEE_CO_TRY(co_await run_bounded(std::move(statements), kStatementsAtOnce));

    for (const Bucket bucket : new_buckets) {
      listed_.add(channel, bucket);
    }
    co_return Result<>();
  }

  Task<Result<>> write_rows(const ChannelWrites& writes) {
    std::vector<std::reference_wrapper<const Row>> rows(writes.rows.begin(), writes.rows.end());
    std::ranges::sort(rows, {}, [](const Row& row) { return row.message.id; });

    Batches batches;
    std::optional<Bucket> partition;
    for (const Row& row : rows) {
      const Bucket bucket = buckets_.of(row.message.id);
      if (std::exchange(partition, bucket) != bucket) {
        batches.start_partition();
      }

      Cells& values = batches.next().text(writes.channel).integer(bucket);
      write_row(values, row);
      values.bigint(timestamp_of(row.message.version));
    }

    for (Cells& batch : batches.take()) {
      LEVEE_CO_TRY(co_await write(kInsertRow, std::move(batch)));
    }
    co_return Result<>();
  }

  // A bucket stays listed until its rows are erased, so the next purge finishes one that failed.
  Task<Result<>> purge(std::string_view channel, MessageId before) {
    LEVEE_CO_TRY(co_await raise(kRaiseWatermark, channel, before));

    // A tombstone covers only what is no newer than itself, so it must be as new as every edit.
    const ChannelHead head = LEVEE_CO_TRY(co_await read_head(session_, channel));
    const std::int64_t timestamp = timestamp_of(head.high_water);

    const Bucket last = buckets_.of(before);
    const BucketList list = LEVEE_CO_TRY(co_await list_buckets(
        session_, channel,
        {buckets_.of(kBeforeAll), last, messages::Order::kOldestFirst, kMaxErasedBuckets}));
    if (list.buckets.empty()) {
      co_return Result<>();
    }

    Statements erasures;
    for (const Bucket bucket : list.buckets) {
      erasures.push_back(
          write(kEraseRows, Cells().bigint(timestamp).text(channel).integer(bucket).id(before)));
    }
    LEVEE_CO_TRY(co_await run_bounded(std::move(erasures), kStatementsAtOnce));

    const std::span emptied(list.buckets.begin(), std::ranges::lower_bound(list.buckets, last));
    co_return co_await unlist(channel, emptied, timestamp);
  }

  // Writes one tombstone for each run of consecutive buckets. A wider one would hide the listing of
  // a late row in a bucket that wasn't erased, and no sweep could find that row.
  Task<Result<>> unlist(std::string_view channel, std::span<const Bucket> buckets,
                        std::int64_t timestamp) {
    Batches runs;
    for (auto first = buckets.begin(); first != buckets.end();) {
      const auto gap = std::adjacent_find(first, buckets.end(),
                                          [](Bucket one, Bucket next) { return next != one + 1; });
      const auto end = gap == buckets.end() ? gap : gap + 1;
      runs.next().bigint(timestamp).text(channel).integer(*first).integer(*(end - 1));
      first = end;
    }

    Statements statements;
    add(statements, kEraseBuckets, runs.take());
    co_return co_await run_bounded(std::move(statements), kStatementsAtOnce);
  }

  std::set<Bucket> unlisted_buckets(const ChannelWrites& writes) const {
    std::set<Bucket> buckets;
    for (const Row& row : writes.rows) {
      buckets.insert(buckets_.of(row.message.id));
    }
    std::erase_if(buckets, [&](Bucket bucket) { return listed_.contains(writes.channel, bucket); });
    return buckets;
  }

  // Writes a snowflake with its own time as the write's timestamp, so the cell can only rise.
  Task<Result<>> raise(std::string_view statement, std::string_view channel, Version value) {
    return write(statement, Cells().text(channel).id(value).bigint(timestamp_of(value)));
  }

  void add(Statements& statements, std::string_view statement, std::vector<Cells> batches) {
    for (Cells& batch : batches) {
      statements.push_back(write(statement, std::move(batch)));
    }
  }

  Task<Result<>> write(std::string_view statement, Cells values) {
    Result<> result = co_await session_.write(statement, std::move(values));
    may_have_written_ = may_have_written_ || result || result.error().code == Code::kUnknown;
    co_return result;
  }

  Session& session_;
  const Buckets buckets_;
  ListingCache& listed_;
  bool may_have_written_ = false;
};

}  // namespace

Task<Result<>> apply_writes(Session& session, Buckets buckets, ListingCache& listed,
                            std::span<const ChannelWrites> writes) {
  MessageWriter writer(session, buckets, listed);

  std::vector<Task<Result<>>> channels;
  for (const ChannelWrites& channel : writes) {
    channels.push_back(writer.apply(channel));
  }

  co_return writer.outcome_of(co_await run_bounded(std::move(channels), kChannelsAtOnce));
}

Task<Result<>> apply_side_over(Session& session, Buckets buckets, ListingCache& listed,
                               std::span<const SideRecord> records, std::int64_t timestamp) {
  MessageWriter writer(session, buckets, listed);
  co_return writer.outcome_of(co_await writer.write_side(records, timestamp));
}

}  // namespace levee::cql
