#include "engines/rocksdb/database.h"

#include <absl/strings/str_join.h>
#include <rocksdb/file_checksum.h>
#include <rocksdb/listener.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/files/info_log.h"
#include "engines/rocksdb/no_disk_wait.h"
#include "engines/rocksdb/recovery/file_names.h"
#include "engines/rocksdb/recovery/inventory.h"
#include "engines/rocksdb/recovery/log_padding.h"
#include "engines/rocksdb/recovery/synced_size.h"
#include "engines/rocksdb/upgrade.h"

namespace levee::rocks {
namespace {

constexpr std::size_t kReaderThreads = 8;
constexpr std::size_t kMaxLogBytes = 256 << 20;  // Bounds the replay after a crash.

// A table file is written back to the disk in pieces of this size. Writing it back all at once,
// when it is complete, would delay the log's syncs.
constexpr std::size_t kWriteBackBytes = 1 << 20;

// RocksDB preallocates a log 35 MB at a time, which a disk smaller than this can't spare.
constexpr std::uintmax_t kMinDiskBytesToPreallocate = 1 << 30;

// Lowers the CPU priority of flushes and compactions. At normal priority each takes half of a busy
// core, and requests queue behind it. RocksDB's own setting lowers it so far that they would never
// catch up.
class LowerCompactionPriority final : public rocksdb::EventListener {
 public:
  void OnFlushBegin(rocksdb::DB* /*database*/, const rocksdb::FlushJobInfo& /*job*/) override {
    lower_thread_priority();
  }
  void OnCompactionBegin(rocksdb::DB* /*database*/,
                         const rocksdb::CompactionJobInfo& /*job*/) override {
    lower_thread_priority();
  }
};

rocksdb::DBOptions database_options(const std::filesystem::path& folder, bool is_new) {
  rocksdb::DBOptions options = options_for_tables();
  options.create_if_missing = is_new;  // Or a store that lost its files would come back empty.
  options.create_missing_column_families = true;
  options.max_background_jobs = std::max<int>(2, std::thread::hardware_concurrency());
  options.max_total_wal_size = kMaxLogBytes;
  options.max_manifest_file_size = kMaxManifestBytes;
  options.info_log = error_logger();
  options.bytes_per_sync = kWriteBackBytes;

  // A torn last record is hidden from RocksDB: see Inventory. If RocksDB met other damage, its
  // default mode would silently drop everything after it.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;

  // Whole-file checksums let a backup detect that a file which it copies is damaged.
  options.file_checksum_gen_factory = rocksdb::GetFileChecksumGenCrc32cFactory();

  std::error_code ignored;
  options.allow_fallocate = space(folder, ignored).capacity >= kMinDiskBytesToPreallocate;
  return options;
}

// Fails if opening the store would lose acknowledged writes.
Result<ReadLimits> check_files(const std::filesystem::path& folder, rocksdb::Env& env) {
  Inventory inventory = take_inventory(env.GetFileSystem(), folder / kDatabaseFolder);
  if (!inventory.losses.empty()) {
    return fail(Code::kUnavailable,
                "the store in {} is damaged: {}. Restore a backup, or have `levee salvage` keep "
                "what can be read",
                folder.string(), absl::StrJoin(inventory.losses, "; "));
  }
  return std::move(inventory.torn_tails);
}

Result<Database::Parts> open_parts(const std::filesystem::path& folder, const Clock& clock,
                                   const OpenOptions& open_options, bool is_new) {
  const std::filesystem::path files = folder / kDatabaseFolder;
  Database::Parts parts{.memory = open_options.memory,
                        .write_controller = std::make_shared<WriteController>(folder)};

  std::error_code ignored;
  if (!is_new && !exists(files, ignored)) {
    return fail(Code::kUnavailable,
                "the store in {} is damaged: {} does not exist. Restore a backup", folder.string(),
                files.string());
  }

  ReadLimits torn_tails;
  if (!is_new || exists(files / kCurrentFile, ignored)) {
    parts.lock = LEVEE_TRY(lock_store(folder));
    torn_tails = LEVEE_TRY(check_files(folder, *open_options.env));
  }
  const auto disk = with_read_limits(
      with_size_files(with_padded_logs(open_options.env->GetFileSystem())), torn_tails);
  parts.env = no_disk_wait_env(*rocksdb::NewCompositeEnv(disk));

  rocksdb::DBOptions options = database_options(folder, is_new);
  options.env = parts.env.get();
  options.write_buffer_manager = open_options.memory->write_buffers();
  options.listeners = {parts.write_controller, std::make_shared<LowerCompactionPriority>()};
  const auto tables = describe_tables(clock, *open_options.memory);

  rocksdb::DB* database = nullptr;
  rocksdb::Status status;
  if (open_options.is_read_only) {
    status = rocksdb::DB::OpenForReadOnly(options, files, tables, &parts.tables, &database);
  } else {
    parts.lock.reset();
    options.env->CreateDirIfMissing(files).PermitUncheckedError();  // Or RocksDB logs an error.
    status = rocksdb::DB::Open(options, files, tables, &parts.tables, &database);
  }

  if (is_locked_out(status)) {
    return store_in_use(folder);
  }
  if (!status.ok()) {
    return fail(Code::kUnavailable, "can't open the data directory {}: {}", folder.string(),
                status.ToString());
  }
  parts.database.reset(database);
  return parts;
}

// Removes the table files that a crash left half written.
void clear_ingestion_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  remove_all(folder / kDatabaseFolder / kIngestionFolder, ignored);
}

Task<Result<>> after(Task<> first, Task<Result<>> second) {
  co_await std::move(first);
  co_return co_await std::move(second);
}

// Returns nothing if the read would have to wait for the disk, or would take long.
std::optional<rocksdb::Status> try_without_disk_wait(Database::Read& read) {
  NoDiskWaitScope scope;
  rocksdb::Status status = read(read_options());
  return scope.has_given_up() ? std::nullopt : std::optional(std::move(status));
}

}  // namespace

// Calls `nice` once for each thread, since its calls add up. On Linux it affects only the caller.
void lower_thread_priority() {
  constexpr int kTenthOfBusyCore = 10;
  [[maybe_unused]] thread_local const int niceness = nice(kTenthOfBusyCore);
}

// When an iterator that applies range deletions moves into a file that it can't read, RocksDB
// before 8.5 drops the error, and the range seems to end there.
rocksdb::ReadOptions read_options() {
  rocksdb::ReadOptions options;
  options.ignore_range_deletions = true;
  return options;
}

rocksdb::ReadOptions bulk_read_options() {
  rocksdb::ReadOptions options = read_options();
  options.fill_cache = false;
  return options;
}

Result<std::shared_ptr<Database>> Database::open(const std::filesystem::path& folder,
                                                 const Clock& clock, const OpenOptions& options) {
  if (!options.is_read_only) {
    LEVEE_TRY(create_folder(folder));
  }
  const std::optional<int> format = LEVEE_TRY(check_format(folder));
  const bool is_new = !format;
  if (is_new && options.is_read_only) {
    return fail(Code::kNotFound, "there is no Levee store in {}", folder.string());
  }
  if (!options.is_salvaging && has_unfinished_salvage(folder)) {
    return fail(Code::kFailedPrecondition,
                "a salvage of {} hasn't ended: run `levee salvage` again, on the node's --data",
                folder.string());
  }

  auto opened = std::make_shared<Database>(LEVEE_TRY(open_parts(folder, clock, options, is_new)));

  if (!options.is_read_only) {
    LEVEE_TRY(is_new ? write_format(folder, kFormatVersion) : upgrade(*opened, folder, *format));
    clear_ingestion_folder(folder);
    remove_info_logs(*options.env, folder / kDatabaseFolder);
    remove_stale_size_files(*options.env->GetFileSystem(), folder / kDatabaseFolder);
    make_store_private(folder);
  }
  return opened;
}

Database::Database(Parts parts)
    : parts_(std::move(parts)),
      throttle_(std::make_unique<WriteThrottle>([this] { return congested_tables(); })),
      committer_(std::make_unique<Committer>([this](auto& batch) { return write(batch); })),
      readers_(kReaderThreads) {
  parts_.memory->add_database(*this);
}

Database::~Database() {
  committer_.reset();
  throttle_.reset();
  parts_.memory->remove_database(*this);

  try_flush();  // The next start then has no log to replay.
  for (rocksdb::ColumnFamilyHandle* handle : tables()) {
    raw().DestroyColumnFamilyHandle(handle);
  }
}

Task<Result<>> Database::commit(std::size_t bytes, Committer::Fill fill, Committer::Place place) {
  Task<Result<>> committing = committer_->commit(bytes, std::move(fill), place);
  return throttle_->is_active() ? after(throttle_->admit(bytes), std::move(committing))
                                : std::move(committing);
}

TableSet Database::congested_tables() {
  TableSet congested;
  for (std::size_t index = 0; index < tables().size(); ++index) {
    congested[index] = is_congested(raw(), *tables()[index]);
  }
  return congested;
}

Result<> Database::write(rocksdb::WriteBatch& batch) {
  rocksdb::WriteOptions synced;
  synced.sync = true;
  return write(batch.GetDataSize(), [&] { return raw().Write(synced, &batch); });
}

Result<> Database::write(std::size_t bytes, const WriteController::Write& write) {
  parts_.memory->flush_if_over_budget();
  throttle_->count_write(bytes);
  return parts_.write_controller->run(raw(), bytes, write);
}

void Database::try_flush() {
  if (!parts_.lock) {
    std::ignore = parts_.write_controller->run(raw(), 0, [&] { return raw().Flush({}, tables()); });
  }
}

void Database::start_flush(rocksdb::ColumnFamilyHandle* table) {
  rocksdb::FlushOptions without_waiting;
  without_waiting.wait = false;
  without_waiting.allow_write_stall = true;
  std::ignore =
      parts_.write_controller->run(raw(), 0, [&] { return raw().Flush(without_waiting, table); });
}

Task<Result<>> Database::read(Read read) {
  if (const std::optional<rocksdb::Status> status = try_without_disk_wait(read)) {
    co_return status->ok() ? Result<>() : read_failure(*status);
  }
  co_return co_await read_from_disk(std::move(read), read_options());
}

Task<Result<>> Database::read_in_bulk(Read read) {
  return read_from_disk(std::move(read), bulk_read_options());
}

Task<Result<>> Database::read_from_disk(Read read, rocksdb::ReadOptions options) {
  rocksdb::Status status;
  co_await readers_.run([&] { status = read(options); });
  co_return status.ok() ? Result<>() : read_failure(status);
}

Failure Database::read_failure(const rocksdb::Status& status) {
  if (status.IsCorruption() && !has_logged_damage_.exchange(true)) {
    spdlog::error("{} is damaged: {}", raw().GetName(), status.ToString());
  }
  return fail(Code::kUnavailable, "the read failed: {}", status.ToString());
}

}  // namespace levee::rocks
