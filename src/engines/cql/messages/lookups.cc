#include "engines/cql/messages/lookups.h"

#include <map>
#include <set>

#include "base/run_bounded.h"
#include "engines/cql/messages/channel_index.h"
#include "engines/cql/messages/row_format.h"

namespace levee::cql {

using messages::MessageId;
using messages::Nonce;
using messages::Row;

namespace {

// ScyllaDB refuses an IN of more than 100 keys.
constexpr std::size_t kKeysPerLookup = 100;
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

Task<Result<>> read_into(Rows& all, Session& session, std::string_view statement, Cells values) {
  const Rows rows = LEVEE_CO_TRY(co_await session.read(statement, std::move(values)));
  all.cells += rows.cells;
  co_return Result<>();
}

// Runs the statement once for each set of values, and returns all their rows, in any order.
Task<Result<Rows>> read_concurrently(Session& session, std::string_view statement,
                                     std::vector<Cells> values) {
  Rows all;
  std::vector<Task<Result<>>> queries;
  queries.reserve(values.size());
  for (Cells& each : values) {
    queries.push_back(read_into(all, session, statement, std::move(each)));
  }

  LEVEE_CO_TRY(co_await run_bounded(std::move(queries), kLookupsAtOnce));
  co_return all;
}

template <class Key, class Value>
std::vector<std::optional<Value>> in_order_of(std::span<const Key> keys,
                                              const std::map<Key, Value>& found) {
  std::vector<std::optional<Value>> values;
  values.reserve(keys.size());
  for (const Key& key : keys) {
    const auto entry = found.find(key);
    values.push_back(entry == found.end() ? std::nullopt : std::optional(entry->second));
  }
  return values;
}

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

  std::vector<Cells> lookups;
  for (auto id = sorted.lower_bound(head.purged_before); id != sorted.end();) {
    const Bucket bucket = buckets.of(*id);

    Cells keys;
    std::size_t count = 0;
    for (; id != sorted.end() && buckets.of(*id) == bucket && count < kKeysPerLookup; ++id) {
      keys.id(*id);
      ++count;
    }
    lookups.push_back(Cells().text(channel).integer(bucket).list(count, keys));
  }
  const Rows rows =
      LEVEE_CO_TRY(co_await read_concurrently(session, kSelectRowsById, std::move(lookups)));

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
  std::vector<Cells> lookups;
  for (std::span rest = nonces; !rest.empty();) {
    const std::span part = rest.first(std::min(rest.size(), kKeysPerLookup));
    rest = rest.subspan(part.size());

    Cells keys;
    for (const Nonce& nonce : part) {
      keys.tuple(Cells().text(nonce.author_id).text(nonce.text));
    }
    lookups.push_back(Cells().text(channel).list(part.size(), keys));
  }
  const Rows rows =
      LEVEE_CO_TRY(co_await read_concurrently(session, kSelectNonces, std::move(lookups)));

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
