#pragma once

#include "base/result.h"
#include "levee/v1/migration.pb.h"

namespace levee::migration {

// Gives `current` with the fields that `asked` sets, and the defaults for those that neither sets.
// Fails if a field is out of range.
Result<v1::Pace> merged_pace(const v1::Pace& current, const v1::Pace& asked);

}  // namespace levee::migration
