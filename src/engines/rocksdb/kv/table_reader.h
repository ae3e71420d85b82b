#pragma once

#include "engines/rocksdb/database.h"
#include "kv/kv.h"

namespace levee::rocks {

// Reads the queue's table on the caller's thread.
class TableReader final : public kv::Reader {
 public:
  TableReader(Database& database, rocksdb::ReadOptions options)
      : database_(database), table_(database.table(Table::kQueue)), options_(std::move(options)) {}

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
