#pragma once

#include <memory>

#include "migration/old_stores.h"
#include "server/stores.h"

namespace levee::server {

// Finds them among the stores that the node has open, and by following migration records from
// there. `stores` and the clock must outlive it.
std::unique_ptr<migration::OldStores> old_stores_of(Stores& stores, const Clock& clock);

}  // namespace levee::server
