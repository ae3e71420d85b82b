#pragma once

#include <functional>
#include <span>

#include "kv/kv.h"

// What the steps of a salvage share.
namespace levee::queue {

using RewriteRows = std::function<void(kv::Transaction&, std::span<const kv::KeyValue>)>;

// Goes through a range of any size in order, with a transaction for every few rows. `rewrite` may
// be given the same rows again.
Task<Result<>> rewrite_range(kv::Kv& kv, kv::KeyRange range, RewriteRows rewrite);

Task<Result<>> erase_range(kv::Kv& kv, kv::KeyRange range);

}  // namespace levee::queue
