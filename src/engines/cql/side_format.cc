#include "engines/cql/side_format.h"

#include <xxhash.h>

#include "base/tenant.h"

namespace levee::cql {

using messages::SideRecord;

namespace {

// The account index takes the number that no space has. Neither of these may ever change.
constexpr int kAccountIndexSpace = 0;
constexpr int kAccountIndexPartitions = 16;

constexpr std::int32_t kNoTtl = 0;
constexpr std::chrono::seconds kTransientMarkerTtl =
    messages::kTransientMarkerRetention + std::chrono::minutes(10);

constexpr std::string_view kInsertSide = R"(
    INSERT INTO $keyspace.side (scope, space, part, key, value)
    VALUES (?, ?, ?, ?, ?) USING TIMESTAMP ? AND TTL ?)";

constexpr std::string_view kInsertTransientSide = R"(
    INSERT INTO $keyspace.transient_side (scope, space, part, key, value)
    VALUES (?, ?, ?, ?, ?) USING TIMESTAMP ? AND TTL ?)";

bool is_transient_marker(const SideRecord& record) {
  return !record.value && is_transient(record.key.list.space);
}

}  // namespace

SpreadList SpreadList::of(const messages::SideList& list) {
  return {
      .scope = list.scope,
      .space = std::to_underlying(list.space),
      .group = list.group,
      .partitions = partitions_of(list.space),
      .is_transient = messages::is_transient(list.space),
  };
}

SpreadList SpreadList::of_account(std::string_view account) {
  return {
      .scope = std::string(account),
      .space = kAccountIndexSpace,
      .partitions = kAccountIndexPartitions,
  };
}

std::string SpreadList::part_of(std::string_view key) const {
  return part_at(static_cast<int>(XXH3_64bits(key.data(), key.size()) % partitions));
}

// On a tie of timestamps a cell that expires wins, whatever its bytes. So such a marker is written
// a microsecond early, and a later record of the same millisecond beats it.
std::int64_t SideBatches::timestamp_for(const SideRecord& record) {
  return timestamp_of(record.version) - (is_transient_marker(record) ? 1 : 0);
}

void SideBatches::add(const SideRecord& record, std::int64_t timestamp) {
  Cells& values = start_row(SpreadList::of(record.key.list), record.key.key);
  values.text(encode_side_value(record)).bigint(timestamp);
  values.integer(is_transient_marker(record) ? kTransientMarkerTtl.count() : kNoTtl);
}

void SideBatches::add_to_account_index(std::string_view channel) {
  Cells& values = start_row(SpreadList::of_account(account_of(channel)), channel);
  values.text("").bigint(timestamp_of(messages::Version{0})).integer(kNoTtl);
}

Cells& SideBatches::start_row(const SpreadList& list, std::string_view key) {
  const std::string part = list.part_of(key);

  Partition& partition = partitions_[{list.space, list.scope, part}];
  partition.statement = list.is_transient ? kInsertTransientSide : kInsertSide;
  return partition.batches.next().text(list.scope).integer(list.space).text(part).text(key);
}

std::vector<BoundStatement> SideBatches::take() {
  std::vector<BoundStatement> statements;
  for (auto& [key, partition] : std::exchange(partitions_, {})) {
    for (Cells& batch : partition.batches.take()) {
      statements.push_back({partition.statement, std::move(batch)});
    }
  }
  return statements;
}

std::optional<SideRecord> read_side_record(std::string_view scope, CellReader& cells) {
  const std::optional<messages::Space> space = messages::to_space(cells.integer().value_or(0));
  const std::string_view part = cells.text().value_or("");
  const std::string_view key = cells.text().value_or("");
  const std::string_view value = cells.text().value_or("");
  if (!space || part.empty()) {
    return std::nullopt;
  }

  const std::string_view group = part.substr(0, part.size() - 1);
  return messages::decode_side_value(
      {{*space, std::string(scope), std::string(group)}, std::string(key)}, value);
}

}  // namespace levee::cql
