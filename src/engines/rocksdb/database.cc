#include "engines/rocksdb/database.h"

#include "engines/rocksdb/format_file.h"

namespace levee::rocks {
namespace {

constexpr std::size_t kReaderThreads = 8;
constexpr std::size_t kMaxLogBytes = 256 << 20;  // Bounds the replay after a crash.

rocksdb::DBOptions database_options() {
  rocksdb::DBOptions options;
  options.create_if_missing = true;
  options.create_missing_column_families = true;
  options.max_background_jobs = std::max<int>(2, std::thread::hardware_concurrency());
  options.max_total_wal_size = kMaxLogBytes;
  options.keep_log_file_num = 4;
  options.allow_concurrent_memtable_write = false;  // The committer is the only writer.
  return options;
}

Result<> read_result(const rocksdb::Status& status) {
  if (!status.ok()) {
    return fail(Code::kUnavailable, "the read failed: {}", status.ToString());
  }
  return {};
}

}  // namespace

Result<std::shared_ptr<Database>> Database::open(const std::filesystem::path& folder,
                                                 const Clock& clock, std::size_t cache_bytes) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    return fail(Code::kUnavailable, "can't create the data directory {}: {}", folder.string(),
                error.message());
  }
  LEVEE_TRY(check_format(folder));

  rocksdb::DB* database = nullptr;
  std::vector<rocksdb::ColumnFamilyHandle*> tables;
  const rocksdb::Status status =
      rocksdb::DB::Open(database_options(), folder / "rocksdb", describe_tables(clock, cache_bytes),
                        &tables, &database);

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
  return std::make_shared<Database>(std::unique_ptr<rocksdb::DB>(database), std::move(tables));
}

Database::Database(std::unique_ptr<rocksdb::DB> database,
                   std::vector<rocksdb::ColumnFamilyHandle*> tables)
    : database_(std::move(database)),
      tables_(std::move(tables)),
      committer_(std::make_unique<Committer>(*database_)),
      readers_(kReaderThreads) {}

Database::~Database() {
  committer_.reset();
  for (rocksdb::ColumnFamilyHandle* handle : tables_) {
    database_->DestroyColumnFamilyHandle(handle);
  }
}

Task<Result<>> Database::read(Read read) {
  rocksdb::ReadOptions from_memory;
  from_memory.read_tier = rocksdb::kBlockCacheTier;

  const rocksdb::Status status = read(from_memory);
  if (status.IsIncomplete()) {
    co_return co_await read_from_disk(std::move(read), {});
  }
  co_return read_result(status);
}

Task<Result<>> Database::read_in_bulk(Read read) {
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  return read_from_disk(std::move(read), options);
}

Task<Result<>> Database::read_from_disk(Read read, rocksdb::ReadOptions options) {
  rocksdb::Status status;
  co_await readers_.run([&] { status = read(options); });
  co_return read_result(status);
}

}  // namespace levee::rocks
