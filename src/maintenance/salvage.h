#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "levee/v1/store_notes.pb.h"

namespace levee::maintenance {

// Repairs a stopped store and the node's other folders, keeping whatever can still be read. Each
// folder is copied before it is changed. `extra_tiers` gives, as TIER=URL, the tiers that the
// store's layout may have lost.
//
// Losses go into `report` as they are found, so it has them after a failure too. A store that has
// been changed doesn't open until a salvage has finished. Blocks.
Result<> salvage_stopped_store(const std::string& data, const std::vector<std::string>& extra_tiers,
                               v1::SalvageReport& report);

}  // namespace levee::maintenance
