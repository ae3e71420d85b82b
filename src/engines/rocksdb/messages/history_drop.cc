#include "engines/rocksdb/messages/history_drop.h"

#include <rocksdb/convenience.h>

#include "base/bytes.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/messages/message_reader.h"
#include "engines/rocksdb/range_iterator.h"
#include "engines/rocksdb/side_format.h"
#include "messages/spaces.h"

namespace levee::rocks {
namespace {

constexpr std::array kHistoryTables = {Table::kMessages, Table::kPurges, Table::kChanges,
                                       Table::kNonces};

// A compaction keeps the records that the snapshot of a running queue read can see, so several may
// be needed.
constexpr int kMaxCompactions = 10;

// Flushes every table, since the log is deleted only when none of them needs it.
Result<> compact(Database& database, std::span<const Table> tables) {
  rocksdb::CompactRangeOptions to_the_bottom;
  to_the_bottom.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;

  return database.write(0, [&] {
    rocksdb::Status status = database.raw().Flush({}, database.tables());
    for (const Table table : tables) {
      if (status.ok()) {
        status =
            database.raw().CompactRange(to_the_bottom, database.table(table), nullptr, nullptr);
      }
    }
    return status;
  });
}

Result<> drop_notes(Database& database, std::span<const std::string_view> namespace_prefixes) {
  rocksdb::WriteBatch batch;
  for (const std::string_view prefix : namespace_prefixes) {
    const std::string first = fmt::format("{}{}", kNotesPrefix, prefix);
    const RangeIterator note(database, Table::kState, bulk_read_options(), first,
                             prefix_end(first));
    for (note->SeekToFirst(); note->Valid(); note->Next()) {
      batch.Delete(database.table(Table::kState), note->key());
    }
    if (!note->status().ok()) {
      return database.read_failure(note->status());
    }
  }

  LEVEE_TRY(database.write(batch));
  return compact(database, std::array{Table::kState});
}

// Deletes whole files first, which leaves the compaction little to read.
Result<> drop_records(Database& database) {
  rocksdb::WriteBatch batch;
  for (const Table table : kHistoryTables) {
    LEVEE_TRY(database.write(0, [&] {
      return DeleteFilesInRange(&database.raw(), database.table(table), nullptr, nullptr);
    }));
    batch.DeleteRange(database.table(table), "", kEndOfKeys);
  }
  batch.DeleteRange(database.table(Table::kState), kSidePrefix, prefix_end(kSidePrefix));

  LEVEE_TRY(database.write(batch));
  LEVEE_TRY(compact(database, std::array{Table::kState}));
  return compact(database, kHistoryTables);
}

bool has_side_records(Database& database) {
  const RangeIterator record(database, Table::kState, bulk_read_options(), std::string(kSidePrefix),
                             prefix_end(kSidePrefix));
  record->SeekToFirst();
  if (record->Valid() && record.key() == side_key(messages::uncounted_replies_record().key)) {
    record->Next();
  }
  return record->Valid();
}

}  // namespace

bool has_history(Database& database) {
  const auto is_used = [&](Table table) {
    const RangeIterator record(database, table, bulk_read_options(), "", std::string(kEndOfKeys));
    record->SeekToFirst();

    rocksdb::ColumnFamilyMetaData files;
    database.raw().GetColumnFamilyMetaData(database.table(table), &files);
    return record->Valid() || files.file_count > 0;
  };
  return std::ranges::any_of(kHistoryTables, is_used) || has_side_records(database);
}

Result<> drop_history(Database& database, std::span<const std::string_view> namespace_prefixes) {
  LEVEE_TRY(drop_notes(database, namespace_prefixes));

  for (int compactions = 0; compactions < kMaxCompactions; ++compactions) {
    LEVEE_TRY(drop_records(database));
    if (!has_history(database)) {
      return {};
    }
  }
  return fail(Code::kUnavailable, "a long read keeps its files in use");
}

}  // namespace levee::rocks
