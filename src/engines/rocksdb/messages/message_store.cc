#include "engines/rocksdb/messages/message_store.h"

#include <atomic>

#include "base/bytes.h"
#include "base/text.h"
#include "engines/rocksdb/database.h"
#include "engines/rocksdb/messages/ingestion.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/messages/message_reader.h"
#include "engines/rocksdb/messages/record_drop.h"
#include "engines/rocksdb/messages/split_points.h"
#include "engines/rocksdb/side_format.h"
#include "messages/spaces.h"

namespace levee::rocks {

using messages::ChannelWrites;
using messages::MessageId;
using messages::Row;
using messages::ScanRange;
using messages::SideRecord;
using messages::Version;

namespace {

// The stored high-water mark runs this far ahead, so that only some commits have to write it.
constexpr auto kHighWaterLead = std::chrono::milliseconds(50);

// A read of more records than this would hold a loop for too long, even from memory.
constexpr std::size_t kMaxRecordsOnLoop = 256;

// About what a record without text takes.
constexpr std::size_t kBytesPerRecord = 64;

std::size_t bytes_of(std::span<const Row> rows) {
  std::size_t bytes = 0;
  for (const Row& row : rows) {
    bytes += row.message.size_bytes();
  }
  return bytes;
}

std::size_t bytes_of(std::span<const SideRecord> records) {
  std::size_t bytes = 0;
  for (const SideRecord& record : records) {
    bytes += record.size_bytes();
  }
  return bytes;
}

Version newest_in(std::span<const ChannelWrites> writes) {
  Version newest = messages::kBeforeAll;
  for (const ChannelWrites& channel : writes) {
    for (const Row& row : channel.rows) {
      newest = std::max(newest, row.message.version);
    }
    for (const messages::ChangeRecord& change : channel.changes) {
      newest = std::max(newest, change.version);
    }
    for (const SideRecord& record : channel.side) {
      newest = std::max(newest, record.version);
    }
    newest = std::max(newest, channel.purge_before.value_or(newest));
  }
  return newest;
}

class RocksMessageStore final : public messages::MessageStore {
 public:
  RocksMessageStore(std::shared_ptr<Database> database, Version high_water)
      : database_(std::move(database)), high_water_(high_water), stored_high_water_(high_water) {}

  bool is_shared() const override { return false; }

  Task<Result<>> apply(std::span<const ChannelWrites> writes) override {
    return commit(writes, /*is_whole=*/true);
  }

  Task<Result<>> load(std::span<const ChannelWrites> writes) override {
    LEVEE_CO_TRY(co_await commit(writes, /*is_whole=*/false));

    bool is_ingested = false;
    co_await database_->run_blocking(
        [&] { is_ingested = suits_ingestion(writes) && ingest_rows(*database_, writes); });

    // The other records are already stored, so a failure from here on has an unknown outcome.
    Result<> written;
    if (!is_ingested) {
      written = co_await commit_rows(writes);
    }
    if (written) {
      written = co_await commit_side(writes);
    }
    if (!written) {
      written.error().code = Code::kUnknown;
    }
    co_return written;
  }

  Task<Result<>> overwrite(std::string_view channel, std::span<const Row> rows) override {
    return database_->commit(bytes_of(rows), [=, this](rocksdb::WriteBatch& batch) {
      for (const Row& row : rows) {
        batch.Put(database_->table(Table::kMessages), row_key(channel, row.message.id),
                  encode_row(row));
      }
    });
  }

  Task<Result<>> overwrite_side(std::span<const SideRecord> records) override {
    return database_->commit(bytes_of(records), [=, this](rocksdb::WriteBatch& batch) {
      for (const SideRecord& record : records) {
        batch.Put(database_->table(Table::kState), side_key(record.key), encode_side_value(record));
      }
      add_summary_flags(batch, records);
    });
  }

  // Only one process writes to this store, in order, so the timestamp isn't needed.
  Task<Result<>> write_notes(std::string_view note_namespace, std::span<const messages::Note> notes,
                             Time /*stamp*/) override {
    return database_->commit(notes.size() * kBytesPerRecord, [=, this](rocksdb::WriteBatch& batch) {
      for (const auto& [key, bytes] : notes) {
        if (bytes.empty()) {
          batch.Delete(database_->table(Table::kState), note_key(note_namespace, key));
        } else {
          batch.Put(database_->table(Table::kState), note_key(note_namespace, key), bytes);
        }
      }
    });
  }

  Task<Result<std::vector<messages::Note>>> read_notes(std::string_view note_namespace,
                                                       std::string_view after,
                                                       std::size_t limit) override {
    return with_reader(
        limit, [=](MessageReader& reader) { return reader.notes(note_namespace, after, limit); });
  }

  // One value serves every channel, so a send never has to read.
  Task<Result<Version>> high_water(std::string_view /*channel*/) override {
    co_return high_water_.load();
  }

  Task<Result<MessageId>> purged_before(std::string_view channel) override {
    return with_reader(1, [=](MessageReader& reader) { return reader.purged_before(channel); });
  }

  Task<Result<std::vector<std::optional<Row>>>> find(std::string_view channel,
                                                     std::span<const MessageId> ids) override {
    return with_reader(ids.size(), [=](MessageReader& reader) {
      const MessageId oldest = reader.purged_before(channel);

      std::vector<std::optional<Row>> rows;
      for (const MessageId id : ids) {
        rows.push_back(id < oldest ? std::nullopt : reader.row(channel, id));
      }
      return rows;
    });
  }

  Task<Result<std::vector<std::optional<MessageId>>>> find_nonces(
      std::string_view channel, std::span<const messages::Nonce> nonces) override {
    return with_reader(nonces.size(), [=](MessageReader& reader) {
      std::vector<std::optional<MessageId>> ids;
      for (const messages::Nonce& nonce : nonces) {
        ids.push_back(reader.snowflake(Table::kNonces, nonce_key(channel, nonce)));
      }
      return ids;
    });
  }

  Task<Result<messages::RowSlice>> read(std::string_view channel,
                                        messages::RowQuery query) override {
    return with_reader(query.limit,
                       [=](MessageReader& reader) { return reader.rows(channel, query); });
  }

  Task<Result<std::vector<messages::ChangeRecord>>> read_changes(std::string_view channel,
                                                                 Version after,
                                                                 std::size_t limit) override {
    return with_reader(
        limit, [=](MessageReader& reader) { return reader.changes(channel, after, limit); });
  }

  Task<Result<std::vector<std::optional<SideRecord>>>> find_side(
      std::span<const messages::SideKey> keys) override {
    return with_reader(keys.size(), [=](MessageReader& reader) {
      std::vector<std::optional<SideRecord>> records;
      records.reserve(keys.size());
      for (const messages::SideKey& key : keys) {
        records.push_back(reader.side_record(key));
      }
      return records;
    });
  }

  // Most lists are far shorter than the limit, so this always starts on the loop.
  Task<Result<messages::SideSlice>> read_side(messages::SideQuery query) override {
    return with_reader(1, [query = std::move(query)](MessageReader& reader) {
      return reader.side_records(query);
    });
  }

  Task<Result<std::vector<std::string>>> channels(std::string_view after,
                                                  std::size_t limit) override {
    return with_reader(limit, [=](MessageReader& reader) {
      return reader.channels({.after = after, .limit = limit});
    });
  }

  Task<Result<std::vector<std::string>>> account_channels(std::string_view account,
                                                          std::string_view after,
                                                          std::size_t limit) override {
    return with_reader(
        limit, [=](MessageReader& reader) { return reader.channels({account, after, limit}); });
  }

  Task<Result<std::vector<ScanRange>>> split(std::size_t wanted) override {
    std::vector<std::string> cuts;
    co_await database_->run_blocking([&] {
      for (const Table table : {Table::kState, Table::kMessages}) {
        for (const std::string& key : split_points(*database_, table, wanted)) {
          cuts.push_back(scan_position(table, key));
        }
      }
    });

    const std::string begin = scan_position(Table::kState, first_side_key());
    const std::string end = scan_position(Table::kNonces, kEndOfKeys);
    std::vector<ScanRange> ranges = {{begin, end}};
    for (const std::string& cut : cuts) {
      if (cut > begin) {
        ranges.back().end = cut;
        ranges.push_back({cut, end});
      }
    }

    std::uint64_t rows = 0;
    database_->raw().GetIntProperty(database_->table(Table::kMessages), "rocksdb.estimate-num-keys",
                                    &rows);
    ranges.front().estimated_records = rows;
    co_return ranges;
  }

  // A read here fails only on a damaged file, which a smaller range can't avoid.
  std::vector<ScanRange> subdivide(const ScanRange& /*range*/) const override { return {}; }

  std::string describe(const ScanRange& range) const override {
    const auto table = static_cast<Table>(range.begin.front());
    const std::string_view key = std::string_view(range.begin).substr(1);
    if (table == Table::kState) {
      return fmt::format("the records from the side record {} on", quote(key));
    }
    return fmt::format("the records from channel {} on, in table {}", quote(ByteReader(key).name()),
                       database_->table(table)->GetName());
  }

  Task<Result<messages::ScanPage>> scan(const ScanRange& range, std::size_t limit) override {
    return with_reader(limit, [=](MessageReader& reader) { return reader.scan(range, limit); });
  }

  Task<Result<std::vector<ScanRange>>> sweep_ranges() override {
    const auto from = [](Table table, std::string_view key) {
      return ScanRange{scan_position(table, key), scan_position(table, kEndOfKeys)};
    };
    co_return std::vector{from(Table::kState, first_side_key()), from(Table::kPurges, ""),
                          from(Table::kNonces, "")};
  }

  Task<Result<>> drop(std::span<const ChannelWrites> records) override {
    return drop_dead_records(*database_, records);
  }

 private:
  // Unless `is_whole`, it leaves out the rows and the side records.
  Task<Result<>> commit(std::span<const ChannelWrites> writes, bool is_whole) {
    const Version newest = newest_in(writes);
    const bool raises = newest > stored_high_water_.load();
    const Version stored = messages::last_id_at(time_of(newest) + kHighWaterLead);

    std::size_t bytes = 0;
    for (const ChannelWrites& channel : writes) {
      bytes += (channel.changes.size() + channel.nonces.size()) * kBytesPerRecord;
      bytes += is_whole ? bytes_of(channel.rows) + bytes_of(channel.side) : 0;
    }

    LEVEE_CO_TRY(co_await database_->commit(bytes, [&](rocksdb::WriteBatch& batch) {
      for (const ChannelWrites& channel : writes) {
        add_to(batch, channel, is_whole);
      }
      if (raises) {
        batch.Merge(database_->table(Table::kState), kHighWaterKey, messages::encode_id(stored));
      }
    }));

    if (raises) {
      raise_to(stored_high_water_, stored);
    }
    raise_to(high_water_, newest);
    co_return Result<>();
  }

  // Writes only the rows, in as many batches as it takes to let other tenants' writes in between.
  Task<Result<>> commit_rows(std::span<const ChannelWrites> writes) {
    std::vector<std::pair<std::string_view, const Row*>> rows;
    std::size_t bytes = 0;
    const auto fill = [&](rocksdb::WriteBatch& batch) {
      for (const auto& [channel, row] : std::exchange(rows, {})) {
        add_row(batch, channel, *row);
      }
    };

    for (const ChannelWrites& channel : writes) {
      for (const Row& row : channel.rows) {
        rows.emplace_back(channel.channel, &row);
        if (bytes += row.message.size_bytes(); bytes >= Committer::kMaxBatchBytes) {
          LEVEE_CO_TRY(co_await database_->commit(std::exchange(bytes, 0), fill));
        }
      }
    }
    co_return rows.empty() ? Result<>() : co_await database_->commit(bytes, fill);
  }

  // The same for the side records.
  Task<Result<>> commit_side(std::span<const ChannelWrites> writes) {
    std::vector<const SideRecord*> records;
    std::size_t bytes = 0;
    const auto fill = [&](rocksdb::WriteBatch& batch) {
      for (const SideRecord* record : std::exchange(records, {})) {
        add_side(batch, {record, 1});
      }
    };

    for (const ChannelWrites& channel : writes) {
      for (const SideRecord& record : channel.side) {
        records.push_back(&record);
        if (bytes += record.size_bytes(); bytes >= Committer::kMaxBatchBytes) {
          LEVEE_CO_TRY(co_await database_->commit(std::exchange(bytes, 0), fill));
        }
      }
    }
    co_return records.empty() ? Result<>() : co_await database_->commit(bytes, fill);
  }

  void add_side(rocksdb::WriteBatch& batch, std::span<const SideRecord> records) {
    for (const SideRecord& record : records) {
      batch.Merge(database_->table(Table::kState), side_key(record.key), encode_side_value(record));
    }
    add_summary_flags(batch, records);
  }

  void add_row(rocksdb::WriteBatch& batch, std::string_view channel, const Row& row) {
    batch.Merge(database_->table(Table::kMessages), row_key(channel, row.message.id),
                encode_row(row));
  }

  void add_to(rocksdb::WriteBatch& batch, const ChannelWrites& writes, bool is_whole) {
    const std::string& channel = writes.channel;

    for (const Row& row : is_whole ? writes.rows : std::span<const Row>()) {
      add_row(batch, channel, row);
    }
    for (const messages::ChangeRecord& change : writes.changes) {
      batch.Put(database_->table(Table::kChanges), change_key(channel, change.version),
                encode_change(change));
    }
    for (const messages::NonceRecord& record : writes.nonces) {
      batch.Put(database_->table(Table::kNonces), nonce_key(channel, record.nonce),
                messages::encode_id(record.id));
    }
    if (is_whole) {
      add_side(batch, writes.side);
    }

    if (writes.purge_before) {
      add_purge(batch, channel, *writes.purge_before);
    }
  }

  void add_summary_flags(rocksdb::WriteBatch& batch, std::span<const SideRecord> records) {
    std::string_view flagged;
    for (const SideRecord& record : records) {
      const messages::SideList& list = record.key.list;
      if (list.space == messages::Space::kSummaries && list.scope != flagged) {
        batch.Put(database_->table(Table::kState), summary_flag_key(list.scope), "");
        flagged = list.scope;
      }
    }
  }

  // Deletes only the range that earlier purges haven't, because the cost of overlapping range
  // deletions is quadratic.
  void add_purge(rocksdb::WriteBatch& batch, std::string_view channel, MessageId before) {
    batch.Merge(database_->table(Table::kPurges), channel_key(channel),
                messages::encode_id(before));

    MessageReader reader(*database_, {});
    const MessageId earlier = reader.purged_before(channel);
    const MessageId oldest = reader.status().ok() ? earlier : messages::kBeforeAll;
    if (oldest < before) {
      delete_rows(*database_, batch, channel, oldest, before);
    }
  }

  // Returns the result of `read`, which looks at about `records` records, and may be run twice.
  template <class Read, class Value = std::invoke_result_t<Read, MessageReader&>>
  Task<Result<Value>> with_reader(std::size_t records, Read read) {
    Value value{};
    const auto attempt = [&](rocksdb::ReadOptions options) {
      MessageReader reader(*database_, std::move(options));
      value = read(reader);
      return reader.status();
    };

    Task<Result<>> reading =
        records > kMaxRecordsOnLoop ? database_->read_in_bulk(attempt) : database_->read(attempt);
    LEVEE_CO_TRY(co_await std::move(reading));
    co_return value;
  }

  static void raise_to(std::atomic<Version>& mark, Version value) {
    Version seen = mark.load();
    while (seen < value && !mark.compare_exchange_weak(seen, value)) {
    }
  }

  std::shared_ptr<Database> database_;
  std::atomic<Version> high_water_;
  std::atomic<Version> stored_high_water_;
};

}  // namespace

Result<std::unique_ptr<messages::MessageStore>> open_message_store(
    std::shared_ptr<Database> database) {
  MessageReader reader(*database, {});
  const std::optional<Version> high_water = reader.snowflake(Table::kState, kHighWaterKey);
  if (!reader.status().ok()) {
    return fail(Code::kUnavailable, "can't read the store: {}", reader.status().ToString());
  }
  return std::make_unique<RocksMessageStore>(std::move(database),
                                             high_water.value_or(messages::kBeforeAll));
}

}  // namespace levee::rocks
