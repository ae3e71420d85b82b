#pragma once

#include <string>

#include "engines/rocksdb/database.h"

// Writes and reads single records of a database, without any encoding.
namespace levee::rocks {

inline Result<> put_value(Database& database, const std::string& key, const std::string& value,
                          Table table = Table::kQueue) {
  rocksdb::WriteBatch batch;
  batch.Put(database.table(table), key, value);
  return database.write(batch);
}

// Reads the queue's table. Returns an empty string if the key is absent.
inline std::string value_of(Database& database, const std::string& key) {
  std::string value;
  database.raw().Get({}, database.table(Table::kQueue), key, &value).PermitUncheckedError();
  return value;
}

}  // namespace levee::rocks
