#pragma once

#include <memory>

#include "base/blocking_pool.h"
#include "engines/rocksdb/database.h"
#include "engines/rocksdb/kv/caching_reader.h"
#include "engines/rocksdb/kv/table_reader.h"
#include "kv/kv.h"

namespace levee::rocks {

// The queue's Kv in a data folder. Transactions run one after another on a thread of their own, so
// they never conflict. Each commit is synced, and RocksDB lets it share that sync with the
// messages' committer. A Database can have only one RocksKv.
class RocksKv final : public kv::Kv {
 public:
  explicit RocksKv(std::shared_ptr<Database> database) : database_(std::move(database)) {}

  Task<Result<>> transact(Body body) override;
  Task<Result<>> read(Query query) override;

  Task<> throttle(std::size_t bytes) override { return database_->throttle().admit(bytes); }
  bool is_congested() const override { return database_->throttle().is_congested(Table::kQueue); }

  bool is_shared() const override { return false; }
  Task<> watch(std::string key, kv::Value seen, std::stop_token stop) override;

 private:
  Result<> run_and_commit(const Body& body);

  std::shared_ptr<Database> database_;

  // Only the writer thread uses these. Nothing else writes to the table, so they need no snapshot.
  TableReader stored_{*database_, read_options()};
  CachingReader reader_{stored_};
  BlockingPool writer_{1};
};

}  // namespace levee::rocks
