#pragma once

#include <functional>
#include <span>

#include "queue/kv.h"

// What the steps of a salvage share.
namespace levee::queue {

using RewriteRows = std::function<void(Transaction&, std::span<const Row>)>;

// Goes through a range of any size in order, with a transaction for every few rows. `rewrite` may
// be given the same rows again.
Task<Result<>> rewrite_range(Kv& kv, KeyRange range, RewriteRows rewrite);

Task<Result<>> erase_range(Kv& kv, KeyRange range);

}  // namespace levee::queue
