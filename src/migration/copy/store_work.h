#pragma once

#include <memory>

#include "migration/repair/comparer.h"
#include "migration/copy/parallel_scan.h"

// A migration's two jobs. The route must have its mirror.
namespace levee::migration {

// Applies everything in the truth to the mirror. What live writes have put there since is newer,
// and wins.
std::unique_ptr<RangeWork> copy_work(RoutePtr route);

// Scans each store and looks for its records in the other.
std::unique_ptr<RangeWork> verify_work(RoutePtr route, Comparer& comparer);

// Fails, naming the store, unless both answer.
Task<Result<>> check_both_stores(const Route& route);

}  // namespace levee::migration
