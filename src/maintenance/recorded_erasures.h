#pragma once

#include <filesystem>
#include <vector>

#include "base/result.h"
#include "levee/v1/erasure_notes.pb.h"

// The erasures that a directory of backups has recorded, one file for each. These calls block.
namespace levee::maintenance {

// Durable on return. It replaces any record of that erasure. Fails unless the directory holds
// Levee's backups, so that nothing is written where a disk is not mounted.
Result<> write_recorded_erasure(const std::filesystem::path& directory,
                                const v1::RecordedErasure& erasure);

bool has_recorded_erasure(const std::filesystem::path& directory, std::int64_t id);

// Fails if one is damaged, because a restore without it would bring erased data back.
Result<std::vector<v1::RecordedErasure>> read_recorded_erasures(
    const std::filesystem::path& directory);

}  // namespace levee::maintenance
