#include "engines/rocksdb/scrub/scrub.h"

#include <set>

#include "base/bytes.h"
#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/recovery/file_names.h"
#include "engines/rocksdb/scrub/rest.h"
#include "engines/rocksdb/scrub/table_scrub.h"

namespace levee::rocks {
namespace {

using Properties = rocksdb::DB::Properties;

constexpr std::string_view kScrubNamespace = "scrub";
constexpr auto kOldFilesInterval = std::chrono::milliseconds(100);

Result<> write_scrub_note(Database& database, std::string_view key, std::string_view value) {
  rocksdb::WriteBatch batch;
  batch.Put(database.table(Table::kState), note_key(kScrubNamespace, key), value);
  return database.write(batch);
}

std::uint64_t number_property(Database& database, const std::string& name) {
  std::uint64_t value = 0;
  database.raw().GetIntProperty(name, &value);
  return value;
}

Result<std::set<std::string>> names_in_folder(Database& database) {
  std::vector<std::string> names;
  const rocksdb::Status status =
      database.raw().GetEnv()->GetChildren(database.raw().GetName(), &names);
  if (!status.ok()) {
    return database.read_failure(status);
  }
  return std::set(names.begin(), names.end());
}

Result<std::string> current_manifest(Database& database) {
  std::string text;
  const rocksdb::Status status = ReadFileToString(
      database.raw().GetEnv(), fmt::format("{}/{}", database.raw().GetName(), kCurrentFile), &text);
  if (!status.ok()) {
    return database.read_failure(status);
  }
  return std::string(cut_at(text, '\n').before);
}

// Flushes the tables, and waits until `is_done` or until no flush is under way. It doesn't wait
// inside `Database::write`, where a backup's pause would make every write wait with it.
Result<> flush(Database& database, std::span<rocksdb::ColumnFamilyHandle* const> tables,
               const std::function<bool()>& is_done, const std::stop_token& stop) {
  const auto is_flushing = [&](rocksdb::ColumnFamilyHandle* table) {
    std::uint64_t buffers = 0;
    database.raw().GetIntProperty(table, Properties::kNumImmutableMemTable, &buffers);
    return buffers > 0;
  };

  for (rocksdb::ColumnFamilyHandle* const table : tables) {
    database.start_flush(table);
  }
  while (std::ranges::any_of(tables, is_flushing) && !is_done()) {
    LEVEE_TRY(rest(kScrubPollInterval, stop));
    LEVEE_TRY(database.write(0, [] { return rocksdb::Status::OK(); }));  // Fails if a flush has.
  }
  return {};
}

// Moves every write so far into table files, after which RocksDB needs none of the present logs.
// Returns the number of the first log that it may still need.
Result<std::uint64_t> retire_logs(Database& database, const std::stop_token& stop) {
  std::uint64_t newest = 0;
  for (const std::string& name : LEVEE_TRY(names_in_folder(database))) {
    newest = std::max(newest, log_number(name).value_or(0));
  }

  const auto is_retired = [&] {
    return number_property(database, Properties::kMinLogNumberToKeep) > newest;
  };
  while (!is_retired()) {
    LEVEE_TRY(write_scrub_note(database, "flush", "-"));  // Only a flush of something ends a log.
    LEVEE_TRY(flush(database, database.tables(), is_retired, stop));
  }
  return newest + 1;
}

// A compaction keeps what a snapshot can see. Levee's snapshots last for one read of the queue.
Result<> outlast_snapshots(Database& database, const std::stop_token& stop) {
  const rocksdb::SequenceNumber now = database.raw().GetLatestSequenceNumber();

  while (number_property(database, Properties::kNumSnapshots) > 0 &&
         number_property(database, Properties::kOldestSnapshotSequence) < now) {
    LEVEE_TRY(rest(kScrubPollInterval, stop));
  }
  return {};
}

// A manifest has the first and last key of every file that it has ever listed, and a new one lists
// only the files in use. RocksDB starts a new one when the old one passes its limit, and has no
// call to do so sooner. So this fills the manifest: it flushes the tombstone of a very long key, in
// the smallest table, and then compacts that away.
Result<> replace_manifest(Database& database, Time now, const std::stop_token& stop) {
  const std::string filler(kMaxManifestBytes / 2, '\xff');
  rocksdb::ColumnFamilyHandle* const table = database.table(Table::kPurges);
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;

  const std::string old = LEVEE_TRY(current_manifest(database));
  while (LEVEE_TRY(current_manifest(database)) == old) {
    LEVEE_TRY(database.write(0, [&] { return database.raw().Delete(unlogged, table, filler); }));
    LEVEE_TRY(flush(database, {&table, 1}, [] { return false; }, stop));
    LEVEE_TRY(outlast_snapshots(database, stop));
    LEVEE_TRY(scrub_table(database, Table::kPurges, now, stop));
  }
  return {};
}

// The tables, logs and manifests in the folder that the database doesn't use, or doesn't use yet.
Result<std::set<std::string>> unused_files(Database& database, std::uint64_t first_log) {
  std::set<std::string> unused = LEVEE_TRY(names_in_folder(database));
  std::erase_if(unused, [&](const std::string& name) {
    const bool is_old_log = log_number(name).value_or(first_log) < first_log;
    return !is_old_log && !is_manifest(name) && !is_table_file(name);
  });

  std::vector<rocksdb::LiveFileMetaData> live;
  database.raw().GetLiveFilesMetaData(&live);
  for (const rocksdb::LiveFileMetaData& file : live) {
    unused.erase(file.relative_filename);
  }
  unused.erase(LEVEE_TRY(current_manifest(database)));
  return unused;
}

// Waits until each file that is unused now has been deleted, or turns out to be a new one.
Result<> outlast_old_files(Database& database, std::uint64_t first_log,
                           const std::stop_token& stop) {
  std::set<std::string> awaited = LEVEE_TRY(unused_files(database, first_log));

  for (auto pause = kScrubPollInterval; !awaited.empty(); pause = kOldFilesInterval) {
    // This makes RocksDB look for files to delete, which an idle database would never do.
    if (database.raw().DisableFileDeletions().ok()) {
      database.raw().EnableFileDeletions(/*force=*/false).PermitUncheckedError();
    }
    LEVEE_TRY(rest(pause, stop));

    const std::set<std::string> unused = LEVEE_TRY(unused_files(database, first_log));
    std::erase_if(awaited, [&](const std::string& name) { return !unused.contains(name); });
  }
  return sync_folder(database.raw().GetName());  // Or a loss of power could bring them back.
}

}  // namespace

Result<std::uint64_t> scrub(Database& database, Time now, const std::stop_token& stop) {
  LEVEE_TRY(outlast_snapshots(database, stop));
  const std::uint64_t first_log = LEVEE_TRY(retire_logs(database, stop));

  std::uint64_t bytes = 0;
  for (std::size_t table = 0; table < database.tables().size(); ++table) {
    bytes += LEVEE_TRY(scrub_table(database, static_cast<Table>(table), now, stop));
  }

  LEVEE_TRY(replace_manifest(database, now, stop));
  LEVEE_TRY(outlast_old_files(database, first_log, stop));
  LEVEE_TRY(note_scrub(database, now));
  return bytes;
}

Result<std::optional<Time>> last_scrub(Database& database) {
  std::string value;
  const rocksdb::Status status = database.raw().Get(read_options(), database.table(Table::kState),
                                                    note_key(kScrubNamespace, "last"), &value);
  if (!status.ok() && !status.IsNotFound()) {
    return database.read_failure(status);
  }

  ByteReader in(value);
  const std::optional<Time> began = try_from_unix_ms(in.ascending());
  return in.ok() ? began : std::nullopt;
}

Result<> note_scrub(Database& database, Time began) {
  return write_scrub_note(database, "last", ByteWriter().ascending(to_unix_ms(began)).view());
}

}  // namespace levee::rocks
