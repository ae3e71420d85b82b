#pragma once

#include <memory>
#include <span>
#include <string>

#include <rocksdb/sst_partitioner.h>

namespace levee::rocks {

// While one exists, a compaction that runs on its thread starts a new file after each of these
// keys. They must be sorted, and outlive it. RocksDB has no such option for a single compaction.
class OutputCutsScope {
 public:
  explicit OutputCutsScope(std::span<const std::string> keys);
  OutputCutsScope(const OutputCutsScope&) = delete;
  ~OutputCutsScope();
};

// Makes a table obey OutputCutsScope. It has no effect on background compactions.
std::shared_ptr<rocksdb::SstPartitionerFactory> obey_output_cuts();

}  // namespace levee::rocks
