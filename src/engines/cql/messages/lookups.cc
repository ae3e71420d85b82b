#include "engines/cql/messages/lookups.h"

#include <map>
#include <set>

#include "engines/cql/concurrent_reads.h"
#include "engines/cql/messages/channel_index.h"
#include "engines/cql/messages/row_format.h"

namespace levee::cql {

using messages::MessageId;
using messages::Nonce;
using messages::Row;

namespace {

constexpr std::size_t kLookupsAtOnce = 4;

constexpr std::string_view kSelectNewestId = R"(
    SELECT message_id FROM $keyspace.messages
    WHERE channel_id = ? AND bucket = ? AND message_id >= ? LIMIT 1)";

constexpr std::string_view kSelectRowsById = R"(
    SELECT message_id, body, deletion FROM $keyspace.messages
    WHERE channel_id = ? AND bucket = ? AND message_id IN ?)";

constexpr std::string_view kSelectNonces = R"(
    SELECT author_id, nonce, message_id FROM $keyspace.nonces
    WHERE channel_id = ? AND (author_id, nonce) IN ?)";

constexpr std::string_view kSelectChanges = R"(
    SELECT version, kind, message_id FROM $keyspace.changes
    WHERE channel_id = ? AND version > ? LIMIT ?)";

}  // namespace

Task<Result<messages::Version>> read_high_water(Session& session, Buckets buckets,
                                                std::string_view channel) {
  const ChannelHead head = LEVEE_CO_TRY(co_await read_head(session, channel));
  if (!head.newest_bucket) {
    co_return head.high_water;
  }

  const Rows newest = LEVEE_CO_TRY(co_await session.read(
      kSelectNewestId, Cells().text(channel).integer(*head.newest_bucket).id(head.purged_before)));

  // If the bucket is empty, its first ID is still above the IDs in all older buckets.
  const MessageId newest_id = newest.reader().id().value_or(buckets.first_id(*head.newest_bucket));
  co_return std::max(head.high_water, newest_id);
}

Task<Result<std::vector<std::optional<Row>>>> find_rows(Session& session, Buckets buckets,
                                                        std::string_view channel,
                                                        std::span<const MessageId> ids) {
  const ChannelHead head = LEVEE_CO_TRY(co_await read_head(session, channel));
  const std::set<MessageId> sorted(ids.begin(), ids.end());

  std::vector<BoundStatement> lookups;
  for (auto id = sorted.lower_bound(head.purged_before); id != sorted.end();) {
    const Bucket bucket = buckets.of(*id);

    Cells keys;
    std::size_t count = 0;
    for (; id != sorted.end() && buckets.of(*id) == bucket && count < kKeysPerLookup; ++id) {
      keys.id(*id);
      ++count;
    }
    lookups.push_back({kSelectRowsById, Cells().text(channel).integer(bucket).list(count, keys)});
  }
  const Rows rows =
      LEVEE_CO_TRY(co_await read_concurrently(session, std::move(lookups), kLookupsAtOnce));

  std::map<MessageId, Row> found;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    Row row = read_row(cells);
    const MessageId id = row.message.id;
    found.emplace(id, std::move(row));
  }
  co_return in_order_of(ids, found);
}

Task<Result<std::vector<std::optional<MessageId>>>> find_nonce_ids(Session& session,
                                                                   std::string_view channel,
                                                                   std::span<const Nonce> nonces) {
  std::vector<BoundStatement> lookups;
  for (std::span rest = nonces; !rest.empty();) {
    const std::span part = rest.first(std::min(rest.size(), kKeysPerLookup));
    rest = rest.subspan(part.size());

    Cells keys;
    for (const Nonce& nonce : part) {
      keys.tuple(Cells().text(nonce.author_id).text(nonce.text));
    }
    lookups.push_back({kSelectNonces, Cells().text(channel).list(part.size(), keys)});
  }
  const Rows rows =
      LEVEE_CO_TRY(co_await read_concurrently(session, std::move(lookups), kLookupsAtOnce));

  std::map<Nonce, MessageId> found;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    messages::NonceRecord record = read_nonce(cells);
    found.emplace(std::move(record.nonce), record.id);
  }
  co_return in_order_of(nonces, found);
}

Task<Result<std::vector<messages::ChangeRecord>>> read_change_records(Session& session,
                                                                      std::string_view channel,
                                                                      messages::Version after,
                                                                      std::size_t limit) {
  const Rows rows = LEVEE_CO_TRY(
      co_await session.read(kSelectChanges, Cells().text(channel).id(after).limit(limit)));

  std::vector<messages::ChangeRecord> records;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    records.push_back(read_change(cells));
  }
  co_return records;
}

}  // namespace levee::cql
