#pragma once

#include <memory>

#include "migration/copy/parallel_scan.h"
#include "migration/repair/comparer.h"

// A migration's two scans. The route's secondary must be open.
namespace levee::migration {

// Applies everything in the primary to the secondary. What live writes have put there since is
// newer, and wins.
std::unique_ptr<RangeWork> copy_work(StoreRoutePtr route, const ErasureFilter& erasures);

// Scans each store and looks for its records in the other. It drops the erased records that it
// meets, which a store that was given up before the erasure still has.
std::unique_ptr<RangeWork> verify_work(StoreRoutePtr route, const ErasureFilter& erasures,
                                       Comparer& comparer);

// Fails, naming the store, unless both answer.
Task<Result<>> check_both_stores(const StoreRoute& route);

}  // namespace levee::migration
