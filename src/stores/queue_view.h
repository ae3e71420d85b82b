#pragma once

#include <filesystem>
#include <memory>

#include "base/clock.h"
#include "base/file.h"
#include "engines/rocksdb/kv/table_reader.h"

namespace levee::stores {

// Reads the queue's records in a data folder in today's format, and changes nothing there. Records
// in an older format are copied to a temporary folder and upgraded in it.
class QueueView {
 public:
  // `database` must outlive the view. Blocks.
  static Result<std::unique_ptr<QueueView>> open(rocks::Database& database);

  kv::Reader& reader() { return *reader_; }

 private:
  Result<> read_from_upgraded_copy();

  SystemClock clock_;
  std::optional<ScratchFolder> scratch_;
  std::shared_ptr<rocks::Database> copy_;
  std::optional<rocks::TableReader> reader_;
};

}  // namespace levee::stores
