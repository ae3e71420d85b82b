#include "engines/cql/messages/channel_index.h"

namespace levee::cql {

using messages::kBeforeAll;

namespace {

constexpr std::string_view kSelectHead = R"(
    SELECT purged_before, high_water, bucket FROM $keyspace.channels WHERE channel_id = ? LIMIT 1)";

constexpr std::string_view kSelectNewestBuckets = R"(
    SELECT bucket, purged_before, has_summaries FROM $keyspace.channels
    WHERE channel_id = ? AND bucket >= ? AND bucket <= ? LIMIT ?)";

constexpr std::string_view kSelectOldestBuckets = R"(
    SELECT bucket, purged_before, has_summaries FROM $keyspace.channels
    WHERE channel_id = ? AND bucket >= ? AND bucket <= ? ORDER BY bucket ASC LIMIT ?)";

constexpr std::string_view kSelectFirstChannels = R"(
    SELECT DISTINCT channel_id FROM $keyspace.channels LIMIT ?)";

constexpr std::string_view kSelectNextChannels = R"(
    SELECT DISTINCT channel_id FROM $keyspace.channels WHERE token(channel_id) > token(?) LIMIT ?)";

}  // namespace

Task<Result<ChannelHead>> read_head(Session& session, std::string_view channel) {
  const Rows rows = LEVEE_CO_TRY(co_await session.read(kSelectHead, Cells().text(channel)));

  CellReader cells = rows.reader();
  co_return ChannelHead{
      .purged_before = cells.id().value_or(kBeforeAll),
      .high_water = cells.id().value_or(kBeforeAll),
      .newest_bucket = cells.integer(),
  };
}

Task<Result<BucketList>> list_buckets(Session& session, std::string_view channel,
                                      BucketQuery query) {
  const bool newest_first = query.order == messages::Order::kNewestFirst;
  const Rows rows = LEVEE_CO_TRY(co_await session.read(
      newest_first ? kSelectNewestBuckets : kSelectOldestBuckets,
      Cells().text(channel).integer(query.oldest).integer(query.newest).limit(query.limit)));

  BucketList list;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    if (const std::optional<Bucket> bucket = cells.integer()) {
      list.buckets.push_back(*bucket);
    }
    list.purged_before = cells.id().value_or(kBeforeAll);
    list.has_summaries = cells.boolean().value_or(false);
  }
  co_return list;
}

Task<Result<std::vector<std::string>>> list_channels(Session& session, std::string_view after,
                                                     std::size_t limit) {
  Task<Result<Rows>> reading =
      after.empty() ? session.read(kSelectFirstChannels, Cells().limit(limit))
                    : session.read(kSelectNextChannels, Cells().text(after).limit(limit));
  const Rows rows = LEVEE_CO_TRY(co_await std::move(reading));

  std::vector<std::string> names;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    names.emplace_back(cells.text().value_or(""));
  }
  co_return names;
}

}  // namespace levee::cql
