#pragma once

#include <string>

#include "base/result.h"
#include "queue/moves/relocation.h"

namespace levee::maintenance {

// Moves the queue in a stopped store's folder to the database at `url`. Blocks.
Result<queue::Relocated> relocate_queue(const std::string& folder, const std::string& url);

}  // namespace levee::maintenance
