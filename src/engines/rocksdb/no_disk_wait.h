#pragma once

#include <memory>

#include <rocksdb/env.h>
#include <rocksdb/io_status.h>

namespace levee::rocks {

// While one lives, its thread doesn't wait for the disk: RocksDB gets a few blocks that the kernel
// has in memory, and an error for any other. It holds for databases in an `impatient_env`.
class NoDiskWaitScope {
 public:
  // Each block takes some tens of microseconds to decompress.
  static constexpr int kMaxBlocks = 8;

  NoDiskWaitScope();
  NoDiskWaitScope(const NoDiskWaitScope&) = delete;
  ~NoDiskWaitScope();

  // The calling thread's, or null.
  static NoDiskWaitScope* current();

  // If so, nothing that was read can be trusted, since RocksDB passes over some errors.
  bool has_given_up() const { return has_given_up_; }
  rocksdb::IOStatus give_up();

  bool may_read_block() { return !has_given_up_ && ++blocks_ <= kMaxBlocks; }

 private:
  int blocks_ = 0;
  bool has_given_up_ = false;
};

// The files of `plain`, which must outlive it. Each open table file takes two descriptors.
std::unique_ptr<rocksdb::Env> impatient_env(rocksdb::Env& plain);

}  // namespace levee::rocks
