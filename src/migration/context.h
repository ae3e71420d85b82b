#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "migration/old_stores.h"
#include "migration/repair/comparer.h"
#include "migration/repair/repairer.h"
#include "migration/routed_store.h"

namespace levee::migration {

// What the parts of one node's migration share. All of it must outlive them.
struct Context {
  std::function<std::optional<int>()> node_id;  // Nothing while this node has none.
  std::filesystem::path checkpoint_file;
  Routing& routing;
  const RoutedStore& store;
  OldStores& old_stores;
  const ErasureFilter& erasures;
  Comparer& comparer;
  Repairer& repairer;
  Loops& loops;
  Clock& clock;
};

}  // namespace levee::migration
