#include "engines/rocksdb/database.h"

#include "engines/rocksdb/format_file.h"

namespace levee::rocks {
namespace {

constexpr std::size_t kReaderThreads = 8;
constexpr std::size_t kMaxLogBytes = 256 << 20;  // Bounds the replay after a crash.

rocksdb::DBOptions database_options(bool is_new) {
  rocksdb::DBOptions options;
  options.create_if_missing = is_new;  // Or a store that lost its files would come back empty.
  options.create_missing_column_families = true;
  options.max_background_jobs = std::max<int>(2, std::thread::hardware_concurrency());
  options.max_total_wal_size = kMaxLogBytes;
  options.keep_log_file_num = 4;

  // A crash can tear the log's last record. The default would also drop, without a word, all that
  // follows damage in its middle.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;

  options.allow_concurrent_memtable_write = false;  // Writers are few, and their batches large.
  return options;
}

Result<> read_result(const rocksdb::Status& status) {
  if (!status.ok()) {
    return fail(Code::kUnavailable, "the read failed: {}", status.ToString());
  }
  return {};
}

}  // namespace

// When an iterator that heeds range deletions moves into a file that it can't read, or that isn't
// in memory, RocksDB before 8.5 drops the error, and the range seems to end there.
rocksdb::ReadOptions read_options() {
  rocksdb::ReadOptions options;
  options.ignore_range_deletions = true;
  return options;
}

Result<std::shared_ptr<Database>> Database::open(const std::filesystem::path& folder,
                                                 const Clock& clock, std::size_t cache_bytes) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    return fail(Code::kUnavailable, "can't create the data directory {}: {}", folder.string(),
                error.message());
  }
  const bool is_new = !LEVEE_TRY(check_format(folder));

  rocksdb::DB* database = nullptr;
  std::vector<rocksdb::ColumnFamilyHandle*> tables;
  const rocksdb::Status status =
      rocksdb::DB::Open(database_options(is_new), folder / "rocksdb",
                        describe_tables(clock, cache_bytes), &tables, &database);

  // RocksDB has no status of its own for this.
  if (status.IsIOError() && status.ToString().contains("/LOCK: ") &&
      !status.ToString().contains("While open")) {
    return fail(
        Code::kFailedPrecondition,
        "the data directory {} is in use by another Levee: stop it, or reach it with --server",
        folder.string());
  }
  if (!status.ok()) {
    return fail(Code::kUnavailable, "can't open the data directory {}: {}", folder.string(),
                status.ToString());
  }

  auto opened =
      std::make_shared<Database>(std::unique_ptr<rocksdb::DB>(database), std::move(tables));
  if (is_new) {
    LEVEE_TRY(write_format(folder));
  }
  return opened;
}

Database::Database(std::unique_ptr<rocksdb::DB> database,
                   std::vector<rocksdb::ColumnFamilyHandle*> tables)
    : database_(std::move(database)),
      tables_(std::move(tables)),
      committer_(std::make_unique<Committer>(*database_)),
      readers_(kReaderThreads) {}

Database::~Database() {
  committer_.reset();

  // The next start then has no log to replay. If this fails, it has.
  database_->Flush({}, tables_).PermitUncheckedError();
  for (rocksdb::ColumnFamilyHandle* handle : tables_) {
    database_->DestroyColumnFamilyHandle(handle);
  }
}

Task<Result<>> Database::read(Read read) {
  rocksdb::ReadOptions from_memory = read_options();
  from_memory.read_tier = rocksdb::kBlockCacheTier;

  const rocksdb::Status status = read(from_memory);
  if (status.IsIncomplete()) {
    co_return co_await read_from_disk(std::move(read), read_options());
  }
  co_return read_result(status);
}

Task<Result<>> Database::read_in_bulk(Read read) {
  rocksdb::ReadOptions options = read_options();
  options.fill_cache = false;
  return read_from_disk(std::move(read), options);
}

Task<Result<>> Database::read_from_disk(Read read, rocksdb::ReadOptions options) {
  rocksdb::Status status;
  co_await readers_.run([&] { status = read(options); });
  co_return read_result(status);
}

}  // namespace levee::rocks
