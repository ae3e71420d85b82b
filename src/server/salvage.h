#pragma once

#include <string>

#include "base/result.h"
#include "levee/v1/store_notes.pb.h"
#include "server/queue_settings.h"

namespace levee::server {

// Makes a stopped store, and the folders that belong with it, sound again with what can still be
// read. Each folder that it changes first gets a copy of itself as it was. `queue` names the tiers
// that the store may have forgotten.
//
// Losses go into `report` as they are found, so it has them after a failure too. A store that has
// been changed doesn't open until a salvage has ended. Blocks.
Result<> salvage_stopped_store(const std::string& data, const QueueSettings& queue,
                               v1::SalvageReport& report);

}  // namespace levee::server
