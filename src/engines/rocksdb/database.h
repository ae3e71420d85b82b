#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include <rocksdb/db.h>

#include "base/blocking_pool.h"
#include "base/clock.h"
#include "base/result.h"
#include "engines/rocksdb/committer.h"
#include "engines/rocksdb/files/file_lock.h"
#include "engines/rocksdb/tables.h"
#include "engines/rocksdb/write_controller.h"
#include "engines/rocksdb/write_throttle.h"

namespace levee::rocks {

// RocksDB starts a new manifest at this size, which a scrub has to reach. It lists about 25,000
// table files. With more, every flush and compaction writes a whole new manifest.
inline constexpr std::size_t kMaxManifestBytes = 4 << 20;

// Gives the calling thread the CPU priority of flushes and compactions, for good.
void lower_thread_priority();

// The options that every read must start from.
rocksdb::ReadOptions read_options();

// The same for long reads, which don't fill the block cache, so that it keeps serving short reads.
rocksdb::ReadOptions bulk_read_options();

struct OpenOptions {
  std::shared_ptr<MemoryBudget> memory = std::make_shared<MemoryBudget>();
  rocksdb::Env* env = rocksdb::Env::Default();

  // A read-only database changes no file, but still locks other processes out.
  bool is_read_only = false;

  // A store with an unfinished salvage can be opened only with this set.
  bool is_salvaging = false;
};

// One data folder: a RocksDB that messages and jobs share, with its committer and its readers.
// Thread-safe. Only one process can have a folder open.
class Database {
 public:
  // A read that can be run again from the start. It must use the options that it is given. They
  // ignore range deletions: a DeleteRange eventually frees space, but hides no record from a read.
  using Read = std::move_only_function<rocksdb::Status(rocksdb::ReadOptions)>;

  // Creates the folder if it is missing. The clock must outlive the database.
  static Result<std::shared_ptr<Database>> open(const std::filesystem::path& folder,
                                                const Clock& clock,
                                                const OpenOptions& options = {});

  // The objects that `open` creates, and the database then owns.
  struct Parts {
    FileLock lock;  // Set only if read-only. Otherwise RocksDB itself holds the lock.
    std::shared_ptr<MemoryBudget> memory;
    std::shared_ptr<WriteController> write_controller;
    std::unique_ptr<rocksdb::Env> env;
    std::unique_ptr<rocksdb::DB> database;
    std::vector<rocksdb::ColumnFamilyHandle*> tables;
  };

  explicit Database(Parts parts);
  ~Database();

  // For reading. Writes go through the calls below.
  rocksdb::DB& raw() { return *parts_.database; }
  rocksdb::ColumnFamilyHandle* table(Table which) { return tables()[std::to_underlying(which)]; }
  const std::vector<rocksdb::ColumnFamilyHandle*>& tables() const { return parts_.tables; }

  // Waits for the throttle, and then does as Committer::commit.
  Task<Result<>> commit(std::size_t bytes, Committer::Fill fill,
                        Committer::Place place = Committer::Place::kAny);

  WriteThrottle& throttle() { return *throttle_; }

  // As `is_congested`, for each table.
  TableSet congested_tables();

  // These two block, and fail as WriteController::run does. A batch is synced.
  Result<> write(rocksdb::WriteBatch& batch);
  Result<> write(std::size_t bytes, const WriteController::Write& write);

  WriteController::Pause pause_writes() { return parts_.write_controller->pause(); }
  bool was_ever_stopped() const { return parts_.write_controller->was_ever_stopped(); }
  bool has_room_for(std::size_t bytes) const {
    return parts_.write_controller->has_room_for(bytes);
  }

  // These flush write buffers to table files. A failure loses nothing: the log still has the
  // writes.
  void try_flush();
  void start_flush(rocksdb::ColumnFamilyHandle* table);

  // For short reads. Tries first on the caller's loop under a NoDiskWaitScope, which saves two
  // thread switches. If that attempt gives up, the read runs again on a reader thread.
  Task<Result<>> read(Read read);

  // For long reads. Runs on a reader thread.
  Task<Result<>> read_in_bulk(Read read);

  // For other work that blocks, on a reader thread.
  Task<> run_blocking(Callback work) { return readers_.run(std::move(work)); }

  // Converts the status of a failed read to an error. Logs the first corruption that it sees.
  Failure read_failure(const rocksdb::Status& status);

 private:
  Task<Result<>> read_from_disk(Read read, rocksdb::ReadOptions options);

  Parts parts_;
  std::unique_ptr<WriteThrottle> throttle_;
  std::atomic<bool> has_logged_damage_ = false;
  std::unique_ptr<Committer> committer_;
  BlockingPool readers_;
};

}  // namespace levee::rocks
