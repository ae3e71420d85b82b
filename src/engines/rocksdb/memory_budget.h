#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include <rocksdb/cache.h>
#include <rocksdb/write_buffer_manager.h>

namespace levee::rocks {

class Database;

// The memory that a process's databases share: one cache of data, index and filter blocks. Their
// write buffers are charged to that cache too. Thread-safe.
class MemoryBudget {
 public:
  static constexpr std::size_t kDefaultBytes = 448 << 20;

  explicit MemoryBudget(std::size_t bytes = kDefaultBytes);

  const std::shared_ptr<rocksdb::Cache>& cache() const { return cache_; }
  const std::shared_ptr<rocksdb::WriteBufferManager>& write_buffers() const { return buffers_; }

  // The size at which one table's buffer is flushed.
  std::size_t buffer_bytes() const;

  void add_database(Database& database);
  void remove_database(Database& database);

  // Flushes the largest write buffers while they exceed their part of the budget. RocksDB itself
  // flushes only the database that is being written, so idle ones would never release their memory.
  void flush_if_over_budget();

 private:
  const std::shared_ptr<rocksdb::Cache> cache_;
  const std::shared_ptr<rocksdb::WriteBufferManager> buffers_;
  std::mutex mutex_;
  std::vector<Database*> databases_;
};

}  // namespace levee::rocks
