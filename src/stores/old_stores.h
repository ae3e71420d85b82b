#pragma once

#include <memory>

#include "migration/old_stores.h"
#include "stores/opener.h"

namespace levee::stores {

// The result looks for abandoned stores among those that the node has open, and by following
// migration records from there. Both arguments must outlive it.
std::unique_ptr<migration::OldStores> old_stores_of(Opener& opener, const Clock& clock);

// False for a store that a migration is still filling or has left, which may lack records, and for
// one whose migration record can't be read. Blocks.
bool is_primary_store(const std::shared_ptr<rocks::Database>& database);

}  // namespace levee::stores
