#include "engines/rocksdb/memory_budget.h"

#include <algorithm>

#include "engines/rocksdb/database.h"
#include "engines/rocksdb/huge_page_allocator.h"

namespace levee::rocks {
namespace {

constexpr std::size_t kMaxBufferBytes = 32 << 20;
constexpr std::size_t kBuffersInBudget = 6;

struct WriteBuffer {
  Database* owner;
  rocksdb::ColumnFamilyHandle* table;
  std::uint64_t bytes = 0;
};

// Returns the write buffers that aren't empty.
std::vector<WriteBuffer> largest_first(const std::vector<Database*>& databases) {
  std::vector<WriteBuffer> buffers;
  for (Database* const owner : databases) {
    for (rocksdb::ColumnFamilyHandle* const table : owner->tables()) {
      std::uint64_t entries = 0;
      owner->raw().GetIntProperty(table, "rocksdb.num-entries-active-mem-table", &entries);
      if (entries > 0) {
        WriteBuffer& buffer = buffers.emplace_back(WriteBuffer{owner, table});
        owner->raw().GetIntProperty(table, "rocksdb.cur-size-active-mem-table", &buffer.bytes);
      }
    }
  }
  std::ranges::sort(buffers, std::greater(), &WriteBuffer::bytes);
  return buffers;
}

std::shared_ptr<rocksdb::Cache> new_block_cache(std::size_t bytes) {
  rocksdb::LRUCacheOptions options;
  options.capacity = bytes;
  options.memory_allocator = huge_page_allocator();
  return rocksdb::NewLRUCache(options);
}

}  // namespace

// Write buffers may take half of the budget. The cache uses for blocks whatever they leave.
MemoryBudget::MemoryBudget(std::size_t bytes)
    : cache_(new_block_cache(bytes)),
      buffers_(std::make_shared<rocksdb::WriteBufferManager>(bytes / 2, cache_)) {}

std::size_t MemoryBudget::buffer_bytes() const {
  return std::min(kMaxBufferBytes, buffers_->buffer_size() / kBuffersInBudget);
}

void MemoryBudget::add_database(Database& database) {
  const std::scoped_lock lock(mutex_);
  databases_.push_back(&database);
}

void MemoryBudget::remove_database(Database& database) {
  const std::scoped_lock lock(mutex_);
  std::erase(databases_, &database);
}

void MemoryBudget::flush_if_over_budget() {
  if (!buffers_->ShouldFlush()) {
    return;
  }

  const std::scoped_lock lock(mutex_);
  for (const WriteBuffer& buffer : largest_first(databases_)) {
    if (buffers_->ShouldFlush()) {
      buffer.owner->start_flush(buffer.table);
    }
  }
}

}  // namespace levee::rocks
