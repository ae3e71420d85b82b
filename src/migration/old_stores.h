#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "levee/v1/migration_notes.pb.h"

namespace levee::migration {

// The stores that migrations have given up. What they still hold is out of reach of later deletes.
// Both calls take the record of the last migration, which has ended.
class OldStores {
 public:
  virtual ~OldStores() = default;

  // Empties the embedded stores that it and earlier migrations of the same history have given up.
  // Each keeps its record, and so still leads to the store that is served. Blocks.
  virtual Result<> drop_history(const v1::MigrationRecord& ended) = 0;

  // What an operator runs to drop the store that it has given up, if that is in a cluster.
  virtual std::optional<std::string> drop_statement(const v1::MigrationRecord& ended) const = 0;
};

}  // namespace levee::migration
