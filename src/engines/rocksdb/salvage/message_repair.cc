#include "engines/rocksdb/salvage/message_repair.h"

#include "base/bytes.h"
#include "base/text.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/messages/message_reader.h"
#include "engines/rocksdb/range_iterator.h"
#include "engines/rocksdb/side_format.h"
#include "messages/spaces.h"

namespace levee::rocks {
namespace {

using messages::Snowflake;

// IDs can run a little ahead of the clock, and a file's time a little behind it.
constexpr auto kHighWaterMargin = std::chrono::milliseconds(100);

template <class Visit>
Result<> for_each_record(Database& database, Table table, const Visit& visit) {
  const RangeIterator record(database, table, bulk_read_options(), "", std::string(kEndOfKeys));
  for (record->SeekToFirst(); record->Valid(); record->Next()) {
    visit(record.key(), record.value());
  }
  return record->status().ok() ? Result<>() : database.read_failure(record->status());
}

}  // namespace

Result<std::optional<Time>> repair_history(Database& database, Time last_use) {
  Snowflake newest = messages::kBeforeAll;
  LEVEE_TRY(for_each_record(database, Table::kMessages, [&](auto key, auto value) {
    if (const std::optional<messages::Row> row = decode_row(key, value)) {
      newest = std::max(newest, row->message.version);
    }
  }));
  LEVEE_TRY(for_each_record(database, Table::kChanges, [&](auto key, auto value) {
    if (const std::optional<messages::ChangeRecord> change = decode_change(key, value)) {
      newest = std::max(newest, change->version);
    }
  }));

  rocksdb::WriteBatch batch;
  Snowflake high_water = std::max(newest, messages::last_id_at(last_use + kHighWaterMargin));
  LEVEE_TRY(for_each_record(database, Table::kState, [&](auto key, auto value) {
    if (const std::optional<messages::SideRecord> record = decode_side(key, value)) {
      high_water = std::max(high_water, record->version);
    }
  }));
  LEVEE_TRY(for_each_record(database, Table::kPurges, [&](auto key, auto value) {
    if (const std::optional<Snowflake> before = messages::decode_id(value)) {
      const std::string_view channel = ByteReader(key).name();
      batch.DeleteRange(database.table(Table::kMessages), row_key(channel, *before) + '\0',
                        prefix_end(channel_key(channel)));
      high_water = std::max(high_water, *before);
    }
  }));

  batch.Merge(database.table(Table::kState), kHighWaterKey, messages::encode_id(high_water));
  LEVEE_TRY(database.write(batch));
  return newest == messages::kBeforeAll ? std::nullopt : std::optional(time_of(newest));
}

std::string describe_key(Table table, std::string_view key) {
  if (const auto side = table == Table::kState ? decode_side_key(key) : std::nullopt) {
    return fmt::format("a side record of {} in space {}", quote(side->list.scope),
                       std::to_underlying(side->list.space));
  }
  if (table == Table::kState || table == Table::kQueue) {
    return "key " + quote(key);
  }

  ByteReader parts(key);
  const std::string channel = "channel " + quote(parts.name());
  return table == Table::kMessages ? fmt::format("message {} of {}", parts.descending(), channel)
                                   : channel;
}

}  // namespace levee::rocks
