#pragma once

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
#include "engines/rocksdb/tables.h"

namespace levee::rocks {

// What every read must start from.
rocksdb::ReadOptions read_options();

// One data folder: a RocksDB that messages and jobs share, with its committer and its readers.
// Thread-safe. Only one process can have a folder open.
class Database {
 public:
  static constexpr std::size_t kDefaultCacheBytes = 256 << 20;

  // A read that can be run again from the start. It must use the options that it is given,
  // under which a DeleteRange frees space in time, but hides nothing.
  using Read = std::move_only_function<rocksdb::Status(rocksdb::ReadOptions)>;

  // Creates the folder if it is missing. The clock must outlive the database.
  static Result<std::shared_ptr<Database>> open(const std::filesystem::path& folder,
                                                const Clock& clock,
                                                std::size_t cache_bytes = kDefaultCacheBytes);

  Database(std::unique_ptr<rocksdb::DB> database, std::vector<rocksdb::ColumnFamilyHandle*> tables);
  ~Database();

  rocksdb::DB& raw() { return *database_; }
  rocksdb::ColumnFamilyHandle* table(Table which) { return tables_[std::to_underlying(which)]; }

  Task<Result<>> commit(Committer::Fill fill) { return committer_->commit(std::move(fill)); }

  // For short reads. Tries on the caller's loop, from memory alone, which saves two thread
  // switches. If that ends as Incomplete, it runs again on a reader thread.
  Task<Result<>> read(Read read);

  // For long reads. Runs on a reader thread, and leaves the block cache to the short ones.
  Task<Result<>> read_in_bulk(Read read);

  // For other work that blocks, on a reader thread.
  Task<> run_blocking(Callback work) { return readers_.run(std::move(work)); }

 private:
  Task<Result<>> read_from_disk(Read read, rocksdb::ReadOptions options);

  std::unique_ptr<rocksdb::DB> database_;
  std::vector<rocksdb::ColumnFamilyHandle*> tables_;
  std::unique_ptr<Committer> committer_;
  BlockingPool readers_;
};

}  // namespace levee::rocks
