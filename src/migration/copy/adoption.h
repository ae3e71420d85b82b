#pragma once

#include <functional>
#include <span>

#include "migration/copy/parallel_scan.h"

namespace levee::migration {

struct Adoption {
  messages::ForeignTable& table;
  RangeJob::Options job;

  // Stores rows durably, or fails. With no rows, it tells whether it could. It may block, and is
  // called from one thread at a time, as is `progressed`.
  std::function<Result<>(std::span<const messages::ForeignTable::Row> rows)> take;
  std::function<void(const v1::MigrationStatus::Work&)> progressed;

  std::string mend;  // The command to name with a stuck range.
};

// Reads a foreign table whole, with the machinery of a migration's copy. Blocks. The result has
// open ranges if some are stuck.
Result<v1::MigrationStatus::Work> adopt(Adoption adoption);

}  // namespace levee::migration
