#include "engines/rocksdb/messages/record_drop.h"

#include "base/bytes.h"
#include "base/text.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/messages/message_reader.h"
#include "engines/rocksdb/range_iterator.h"
#include "engines/rocksdb/side_format.h"

namespace levee::rocks {

using messages::ChannelWrites;
using messages::MessageId;

namespace {

// Every other write waits while the commit thread reads these keys.
constexpr std::size_t kMaxDropsPerCommit = 128;

// A side record or a nonce. The value of either starts with the version or the ID.
struct DeadKey {
  Table table;
  std::string key;
  messages::Snowflake through;
};

std::vector<DeadKey> dead_keys_in(std::span<const ChannelWrites> records) {
  std::vector<DeadKey> keys;
  for (const ChannelWrites& channel : records) {
    for (const messages::SideRecord& record : channel.side) {
      keys.push_back({Table::kState, side_key(record.key), record.version});
    }
    for (const messages::NonceRecord& record : channel.nonces) {
      keys.push_back({Table::kNonces, nonce_key(channel.channel, record.nonce), record.id});
    }
  }
  return keys;
}

// Adds the deletion of each key that is stored, and has not been written again.
rocksdb::Status delete_unchanged(Database& database, std::span<const DeadKey> keys,
                                 rocksdb::WriteBatch& batch) {
  for (const auto& [table, key, through] : keys) {
    std::string value;
    rocksdb::Status status = database.raw().Get(read_options(), database.table(table), key, &value);

    if (status.ok() && ByteReader(value).ascending() <= number(through)) {
      batch.Delete(database.table(table), key);
    } else if (!status.ok() && !status.IsNotFound()) {
      return status;
    }
  }
  return rocksdb::Status::OK();
}

// A rehearsal on a reader thread brings the keys into the cache, so that the commit thread doesn't
// wait for the disk.
Task<Result<>> drop_keys(Database& database, std::span<const DeadKey> keys) {
  rocksdb::WriteBatch rehearsal;
  LEVEE_CO_TRY(co_await database.read_in_bulk([&](const rocksdb::ReadOptions& /*options*/) {
    return delete_unchanged(database, keys, rehearsal);
  }));
  if (rehearsal.Count() == 0) {
    co_return Result<>();
  }

  rocksdb::Status status;
  LEVEE_CO_TRY(co_await database.commit(
      rehearsal.GetDataSize(),
      [&](rocksdb::WriteBatch& batch) { status = delete_unchanged(database, keys, batch); },
      Committer::Place::kFirst));
  co_return status.ok() ? Result<>() : database.read_failure(status);
}

struct StoredPurge {
  std::string_view channel;
  MessageId before;
};

// Adds the channel's purge to `found` if a row has landed below it since that range was deleted.
rocksdb::Status find_late_rows(Database& database, rocksdb::ReadOptions options,
                               std::string_view channel, std::vector<StoredPurge>& found) {
  MessageReader reader(database, options);
  const MessageId before = reader.purged_before(channel);
  if (!reader.status().ok()) {
    return reader.status();
  }

  options.ignore_range_deletions = false;
  const RangeIterator row(database, Table::kMessages, options, row_key(channel, before) + '\0',
                          prefix_end(channel_key(channel)));
  row->SeekToFirst();
  if (row->Valid()) {
    found.push_back({channel, before});
  }
  return row->status();
}

Task<Result<>> drop_late_rows(Database& database, std::span<const ChannelWrites> records) {
  std::vector<StoredPurge> found;
  LEVEE_CO_TRY(co_await database.read_in_bulk([&](const rocksdb::ReadOptions& options) {
    rocksdb::Status status;
    for (const ChannelWrites& channel : records) {
      if (channel.purge_before && status.ok()) {
        status = find_late_rows(database, options, channel.channel, found);
      }
    }
    return status;
  }));
  if (found.empty()) {
    co_return Result<>();
  }

  co_return co_await database.commit(found.size() * kMaxNameBytes, [&](rocksdb::WriteBatch& batch) {
    for (const auto& [channel, before] : found) {
      delete_rows(database, batch, channel, messages::kBeforeAll, before);
    }
  });
}

}  // namespace

// The range must not start at a row's own key: see ChannelOfKey. A compaction can start a new file
// only at a key, so the start gets a tombstone of its own. Without it, two ranges that are far
// apart would stay in one file, and a scrub would rewrite everything between them.
void delete_rows(Database& database, rocksdb::WriteBatch& batch, std::string_view channel,
                 MessageId oldest, MessageId before) {
  rocksdb::ColumnFamilyHandle* const table = database.table(Table::kMessages);
  const std::string start = row_key(channel, before) + '\0';

  batch.DeleteRange(table, start, row_key(channel, oldest) + '\0');
  batch.Delete(table, start);
}

Task<Result<>> drop_dead_records(Database& database, std::span<const ChannelWrites> records) {
  const std::vector<DeadKey> keys = dead_keys_in(records);

  Result<> dropped = co_await drop_late_rows(database, records);
  for (std::span<const DeadKey> left = keys; dropped && !left.empty();) {
    const std::size_t count = std::min(left.size(), kMaxDropsPerCommit);
    dropped = co_await drop_keys(database, left.first(count));
    left = left.subspan(count);
  }

  // An earlier commit may have been written.
  if (!dropped) {
    dropped.error().code = Code::kUnknown;
  }
  co_return dropped;
}

}  // namespace levee::rocks
