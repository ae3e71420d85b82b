#include "engines/rocksdb/kv/rocks_kv.h"

#include <rocksdb/snapshot.h>
#include <rocksdb/write_batch.h>

namespace levee::rocks {

Task<Result<>> RocksKv::transact(Body body) {
  Result<> result;
  co_await writer_.run([&] { result = run_and_commit(body); });
  co_return result;
}

Result<> RocksKv::run_and_commit(const Body& body) {
  kv::Transaction transaction(reader_);
  LEVEE_TRY(catch_abort([&] { body(transaction); }));
  if (transaction.writes().empty()) {
    return {};
  }

  rocksdb::ColumnFamilyHandle* const table = database_->table(Table::kQueue);
  rocksdb::WriteBatch batch;
  for (const auto& [key, value] : transaction.writes()) {
    if (value) {
      batch.Put(table, key, *value);
    } else {
      batch.Delete(table, key);
    }
  }

  Result<> written = database_->write(batch);
  if (written) {
    reader_.apply(transaction.writes());
  } else {
    reader_.clear();
  }
  return written;
}

Task<Result<>> RocksKv::read(Query query) {
  Result<> result;
  LEVEE_CO_TRY(co_await database_->read_in_bulk([&](rocksdb::ReadOptions options) {
    rocksdb::ManagedSnapshot snapshot(&database_->raw());
    options.snapshot = snapshot.snapshot();

    TableReader reader(*database_, options);
    result = catch_abort([&] { query(reader); });
    return rocksdb::Status::OK();
  }));
  co_return result;
}

// No other process can open the folder, so there is never an outside change to report.
Task<> RocksKv::watch(std::string /*key*/, kv::Value /*seen*/, std::stop_token stop) {
  return until_stopped(std::move(stop));
}

}  // namespace levee::rocks
