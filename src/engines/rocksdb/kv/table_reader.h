#pragma once

#include <memory>
#include <string>

#include "engines/rocksdb/database.h"
#include "kv/kv.h"

namespace levee::rocks {

// Reads the queue's table on the caller's thread. Not thread-safe.
//
// If the options have a snapshot, all scans share one iterator, which keeps the blocks that it is
// in. Such reads don't fill the block cache, so a new iterator would read an index block and a data
// block from every level's file again, however near its range is to the last.
class TableReader final : public kv::Reader {
 public:
  TableReader(Database& database, rocksdb::ReadOptions options)
      : database_(database), table_(database.table(Table::kQueue)), options_(std::move(options)) {}
  TableReader(TableReader&&) = delete;

  kv::Value get(const std::string& key) override;
  std::vector<kv::Value> get_many(std::span<const std::string> keys) override;
  std::vector<kv::KeyValue> scan(const kv::KeyRange& range, std::size_t limit,
                                 kv::Isolation isolation) override;

 private:
  // Throws Abort if the read failed.
  bool is_found(const rocksdb::Status& status);

  Database& database_;
  rocksdb::ColumnFamilyHandle* table_;
  const rocksdb::ReadOptions options_;

  std::string scan_end_;
  rocksdb::Slice upper_bound_;  // The iterator points to it, and reads it again at every seek.
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

// Runs `work`, and turns an Abort into an error.
template <class Work>
Result<> catch_abort(const Work& work) {
  try {
    work();
    return {};
  } catch (const kv::Abort& abort) {
    return fail(Code::kUnavailable, "{}", abort.what());
  }
}

}  // namespace levee::rocks
