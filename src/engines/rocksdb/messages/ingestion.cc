#include "engines/rocksdb/messages/ingestion.h"

#include <atomic>

#include <rocksdb/sst_file_writer.h>

#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/messages/message_format.h"

namespace levee::rocks {

using messages::ChannelWrites;

namespace {

constexpr std::size_t kMinIngestedRows = 20'000;

// The files go to the last level, and may never be compacted again, so they are compressed with
// zstd. Its fastest standard level doesn't slow a copy down.
constexpr int kIngestionZstdLevel = 1;

// Values are quicker to read than merge operands, but would replace whatever is under their keys.
enum class RowForm { kValue, kMergeOperand };

std::filesystem::path ingestion_folder(Database& database) {
  return std::filesystem::path(database.raw().GetName()) / kIngestionFolder;
}

rocksdb::Status write_table_file(Database& database, const std::string& path,
                                 std::span<const ChannelWrites> writes, RowForm form) {
  rocksdb::ColumnFamilyHandle* table = database.table(Table::kMessages);
  rocksdb::Options options = database.raw().GetOptions(table);
  options.bottommost_compression_opts.enabled = true;
  options.bottommost_compression_opts.level = kIngestionZstdLevel;

  rocksdb::SstFileWriter file(rocksdb::EnvOptions(), options, table,
                              /*invalidate_page_cache=*/false);
  rocksdb::Status status = options.env->CreateDirIfMissing(ingestion_folder(database));
  if (status.ok()) {
    status = file.Open(path);
  }
  for (const ChannelWrites& channel : writes) {
    for (const messages::Row& row : channel.rows) {
      if (status.ok()) {
        const std::string key = row_key(channel.channel, row.message.id);
        const std::string value = encode_row(row);
        status = form == RowForm::kValue ? file.Put(key, value) : file.Merge(key, value);
      }
    }
  }
  return status.ok() ? file.Finish() : status;
}

// Whether some table file overlaps the range of the rows' keys.
bool is_range_in_a_file(Database& database, std::span<const ChannelWrites> writes) {
  const auto has_rows = [](const ChannelWrites& channel) { return !channel.rows.empty(); };
  const ChannelWrites& first = *std::ranges::find_if(writes, has_rows);
  const ChannelWrites& last = *std::find_if(writes.rbegin(), writes.rend(), has_rows);

  const std::string begin = row_key(first.channel, first.rows.front().message.id);
  const std::string end = row_key(last.channel, last.rows.back().message.id);
  const rocksdb::Range range(begin, end);
  rocksdb::TablePropertiesCollection files;
  const rocksdb::Status status = database.raw().GetPropertiesOfTablesInRange(
      database.table(Table::kMessages), &range, 1, &files);
  return !status.ok() || !files.empty();
}

// RocksDB puts a file in the last level only if its range overlaps nothing else in the table. So
// values that are taken only there replace nothing, whatever is written meanwhile.
bool ingest_as(Database& database, std::span<const ChannelWrites> writes, RowForm form) {
  static std::atomic<std::uint64_t> files = 0;
  const std::string path = ingestion_folder(database) / fmt::format("{}.sst", files++);

  // Once RocksDB 7.8 has stopped and resumed, parts of it still act as if it were stopped, and an
  // ingestion is no longer safe.
  bool is_ingested = false;
  Result<> result;
  if (!database.was_ever_stopped() && write_table_file(database, path, writes, form).ok()) {
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    options.write_global_seqno = false;
    options.fail_if_not_bottommost_level = form == RowForm::kValue;

    result = database.write(0, [&] {
      if (database.was_ever_stopped()) {
        return rocksdb::Status::OK();
      }
      const rocksdb::Status status =
          database.raw().IngestExternalFile(database.table(Table::kMessages), {path}, options);
      is_ingested = status.ok();
      return status.IsTryAgain() ? rocksdb::Status::OK() : status;
    });
  }

  std::error_code ignored;
  std::filesystem::remove(path, ignored);
  return is_ingested && result.has_value();
}

}  // namespace

bool suits_ingestion(std::span<const ChannelWrites> writes) {
  const auto newest_first = [](const ChannelWrites& channel) {
    return std::ranges::is_sorted(channel.rows, std::ranges::greater(),
                                  [](const messages::Row& row) { return row.message.id; });
  };

  std::size_t rows = 0;
  for (const ChannelWrites& channel : writes) {
    rows += channel.rows.size();
  }
  return rows >= kMinIngestedRows && std::ranges::all_of(writes, newest_first) &&
         std::ranges::adjacent_find(writes, std::ranges::greater_equal(),
                                    &ChannelWrites::channel) == writes.end();
}

bool ingest_rows(Database& database, std::span<const ChannelWrites> writes) {
  return (!is_range_in_a_file(database, writes) && ingest_as(database, writes, RowForm::kValue)) ||
         ingest_as(database, writes, RowForm::kMergeOperand);
}

}  // namespace levee::rocks
