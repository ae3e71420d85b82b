#pragma once

#include <filesystem>
#include <memory>

#include <rocksdb/env.h>

// RocksDB's diagnostic file, LOG, can hold keys, and keys hold names. So a store has none.
namespace levee::rocks {

// Passes RocksDB's errors to Levee's own log, and ignores the rest.
std::shared_ptr<rocksdb::Logger> error_logger();

// Removes the LOG files that an older Levee, or a salvage, left among RocksDB's files.
void remove_info_logs(rocksdb::Env& env, const std::filesystem::path& files);

}  // namespace levee::rocks
