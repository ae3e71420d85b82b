#pragma once

#include <memory>
#include <string>

#include "engines/rocksdb/database.h"

namespace levee::rocks {

// An iterator over one table's keys from `begin` up to `end`. It owns its bounds, which RocksDB
// only points to. It has no position until the first seek.
class RangeIterator {
 public:
  RangeIterator(Database& database, Table table, rocksdb::ReadOptions options, std::string begin,
                std::string end)
      : begin_(std::move(begin)), end_(std::move(end)), lower_(begin_), upper_(end_) {
    options.iterate_lower_bound = &lower_;
    options.iterate_upper_bound = &upper_;
    iterator_.reset(database.raw().NewIterator(options, database.table(table)));
  }

  RangeIterator(RangeIterator&&) = delete;

  rocksdb::Iterator* operator->() const { return iterator_.get(); }

  std::string_view key() const { return iterator_->key().ToStringView(); }
  std::string_view value() const { return iterator_->value().ToStringView(); }

 private:
  std::string begin_;
  std::string end_;
  rocksdb::Slice lower_;
  rocksdb::Slice upper_;
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

}  // namespace levee::rocks
