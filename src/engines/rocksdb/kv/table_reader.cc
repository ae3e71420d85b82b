#include "engines/rocksdb/kv/table_reader.h"

namespace levee::rocks {

kv::Value TableReader::get(const std::string& key) {
  std::string value;
  const rocksdb::Status status = database_.raw().Get(options_, table_, key, &value);
  return is_found(status) ? kv::Value(std::move(value)) : std::nullopt;
}

std::vector<kv::Value> TableReader::get_many(std::span<const std::string> keys) {
  const std::vector<rocksdb::Slice> slices(keys.begin(), keys.end());
  std::vector<rocksdb::PinnableSlice> found(keys.size());
  std::vector<rocksdb::Status> statuses(keys.size());
  database_.raw().MultiGet(options_, table_, keys.size(), slices.data(), found.data(),
                           statuses.data());

  std::vector<kv::Value> values(keys.size());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (is_found(statuses[index])) {
      values[index] = found[index].ToString();
    }
  }
  return values;
}

std::vector<kv::KeyValue> TableReader::scan(const kv::KeyRange& range, std::size_t limit,
                                            kv::Isolation /*isolation*/) {
  scan_end_ = range.end;
  upper_bound_ = scan_end_;

  std::unique_ptr<rocksdb::Iterator> row = std::move(iterator_);
  if (!row) {
    rocksdb::ReadOptions bounded = options_;
    bounded.iterate_upper_bound = &upper_bound_;
    row.reset(database_.raw().NewIterator(bounded, table_));
  }

  std::vector<kv::KeyValue> rows;
  for (row->Seek(range.begin); row->Valid(); row->Next()) {
    rows.push_back({row->key().ToString(), row->value().ToString()});

    // One more step could have to skip any number of tombstones.
    if (rows.size() == limit) {
      break;
    }
  }
  is_found(row->status());

  // Without a snapshot, the next scan must see what has been written since.
  if (options_.snapshot != nullptr) {
    iterator_ = std::move(row);
  }
  return rows;
}

bool TableReader::is_found(const rocksdb::Status& status) {
  if (!status.ok() && !status.IsNotFound()) {
    throw kv::Abort(database_.read_failure(status).error().message);
  }
  return status.ok();
}

}  // namespace levee::rocks
