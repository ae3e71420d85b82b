#pragma once

#include <cstddef>
#include <memory>

#include <rocksdb/env.h>
#include <rocksdb/io_status.h>

namespace levee::rocks {

// While a scope exists, its thread doesn't wait for the disk: RocksDB can read a few blocks from
// the kernel's page cache, and gets an error for any other. This applies to databases that use a
// `no_disk_wait_env`.
class NoDiskWaitScope {
 public:
  // Each block takes some tens of microseconds to decompress.
  static constexpr int kMaxBlocks = 8;

  // Copying this much takes about as long, even from RocksDB's own memory.
  static constexpr std::size_t kMaxBytes = 512 << 10;

  NoDiskWaitScope();
  NoDiskWaitScope(const NoDiskWaitScope&) = delete;
  ~NoDiskWaitScope();

  // Returns the calling thread's scope, or null.
  static NoDiskWaitScope* current();

  // Once the scope has given up, nothing that was read in it can be trusted, because RocksDB
  // ignores some errors.
  bool has_given_up() const { return has_given_up_; }
  rocksdb::IOStatus give_up();

  bool may_read_block() { return !has_given_up_ && ++blocks_ <= kMaxBlocks; }
  bool may_copy(std::size_t bytes) { return (bytes_ += bytes) <= kMaxBytes; }

 private:
  int blocks_ = 0;
  std::size_t bytes_ = 0;
  bool has_given_up_ = false;
};

// Wraps `base`, which must outlive the result, so that its files obey a NoDiskWaitScope. Each open
// table file takes two descriptors.
std::unique_ptr<rocksdb::Env> no_disk_wait_env(rocksdb::Env& base);

}  // namespace levee::rocks
