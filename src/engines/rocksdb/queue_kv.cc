#include "engines/rocksdb/queue_kv.h"

#include <rocksdb/snapshot.h>
#include <rocksdb/write_batch.h>

#include "engines/rocksdb/key_range.h"

namespace levee::rocks {
namespace {

using queue::Row;
using queue::Value;

class QueueReader final : public queue::Reader {
 public:
  QueueReader(Database& database, const rocksdb::ReadOptions& options)
      : database_(database), table_(database.table(Table::kQueue)), options_(options) {}

  Value get(const std::string& key) override {
    std::string value;
    const rocksdb::Status status = database_.raw().Get(options_, table_, key, &value);
    return is_found(status) ? Value(std::move(value)) : std::nullopt;
  }

  std::vector<Value> get_many(std::span<const std::string> keys) override {
    const std::vector<rocksdb::Slice> slices(keys.begin(), keys.end());
    std::vector<rocksdb::PinnableSlice> found(keys.size());
    std::vector<rocksdb::Status> statuses(keys.size());
    database_.raw().MultiGet(options_, table_, keys.size(), slices.data(), found.data(),
                             statuses.data());

    std::vector<Value> values(keys.size());
    for (std::size_t index = 0; index < keys.size(); ++index) {
      if (is_found(statuses[index])) {
        values[index] = found[index].ToString();
      }
    }
    return values;
  }

  std::vector<Row> scan(const queue::KeyRange& range, std::size_t limit,
                        queue::Isolation /*isolation*/) override {
    const KeyRange row(database_, Table::kQueue, options_, range.begin, range.end);

    std::vector<Row> rows;
    for (row->Seek(range.begin); row->Valid(); row->Next()) {
      rows.push_back({row->key().ToString(), row->value().ToString()});

      // One step further could lead through any number of tombstones.
      if (rows.size() == limit) {
        break;
      }
    }
    is_found(row->status());
    return rows;
  }

 private:
  // Throws Abort if the read failed.
  static bool is_found(const rocksdb::Status& status) {
    if (!status.ok() && !status.IsNotFound()) {
      throw queue::Abort("the read failed: " + status.ToString());
    }
    return status.ok();
  }

  Database& database_;
  rocksdb::ColumnFamilyHandle* table_;
  const rocksdb::ReadOptions options_;
};

template <class Work>
Result<> catch_abort(const Work& work) {
  try {
    work();
    return {};
  } catch (const queue::Abort& abort) {
    return fail(Code::kUnavailable, "{}", abort.what());
  }
}

}  // namespace

Task<Result<>> QueueKv::transact(Body body) {
  Result<> result;
  co_await writer_.run([&] { result = run_and_commit(body); });
  co_return result;
}

Result<> QueueKv::run_and_commit(const Body& body) {
  // Nothing else writes to the table, so this needs no snapshot.
  QueueReader reader(*database_, read_options());
  queue::Transaction transaction(reader);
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

  rocksdb::WriteOptions synced;
  synced.sync = true;
  if (const rocksdb::Status status = database_->raw().Write(synced, &batch); !status.ok()) {
    return fail(Code::kUnknown, "the write failed: {}", status.ToString());
  }
  return {};
}

Task<Result<>> QueueKv::read(Query query) {
  Result<> result;
  LEVEE_CO_TRY(co_await database_->read_in_bulk([&](rocksdb::ReadOptions options) {
    rocksdb::ManagedSnapshot snapshot(&database_->raw());
    options.snapshot = snapshot.snapshot();

    QueueReader reader(*database_, options);
    result = catch_abort([&] { query(reader); });
    return rocksdb::Status::OK();
  }));
  co_return result;
}

// No other process can open the folder.
Task<> QueueKv::watch(std::string /*key*/, Value /*seen*/, std::stop_token stop) {
  std::optional<std::stop_callback<Callback>> on_stop;
  co_await suspend([&](Callback resume) { on_stop.emplace(stop, std::move(resume)); });
}

}  // namespace levee::rocks
