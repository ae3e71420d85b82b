#pragma once

#include <functional>
#include <span>

#include "migration/copy/parallel_scan.h"

namespace levee::migration {

struct Adoption {
  messages::ForeignTable& table;
  ParallelScan::Options scan;

  // Stores rows durably, or fails. Called with no rows, it checks that it could store some. It may
  // block, and is called from one thread at a time, as is `on_progress`.
  std::function<Result<>(std::span<const messages::ForeignTable::Row> rows)> store_rows;
  std::function<void(const v1::MigrationStatus::Work&)> on_progress;

  std::string retry_command;  // Shown with each stuck range.
};

// Reads a whole foreign table with a ParallelScan, as a migration's copy reads a store. Blocks. The
// result has open ranges if some are stuck.
Result<v1::MigrationStatus::Work> adopt(Adoption adoption);

}  // namespace levee::migration
