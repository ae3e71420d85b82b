#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "levee/v1/store_notes.pb.h"

namespace levee::maintenance {

// Restores a backup, the newest unless one is named, into a folder that is new or empty. It writes
// nowhere else, and after a failure the folder is empty again. Blocks.
Result<v1::RestoreReport> restore_backup(const std::string& directory,
                                         std::optional<std::int64_t> number,
                                         const std::string& data);

}  // namespace levee::maintenance
