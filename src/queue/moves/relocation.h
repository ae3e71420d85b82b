#pragma once

#include <cstdint>
#include <string>

#include "kv/kv.h"

namespace levee::queue {

struct Relocated {
  std::string tier;
  std::int64_t records = 0;
  std::int64_t bytes = 0;
};

// Copies all of a tier's database into an empty one, compares the two, retires the old one, and
// only then makes the new one live. So there is never more than one that a server would start on.
// Nothing else may have `from` open. After a failure at any point, run it again.
//
// `attempt` must be random. It fences off late writes of an earlier run.
Task<Result<Relocated>> relocate(kv::Kv& from, kv::Kv& to, std::uint64_t attempt);

}  // namespace levee::queue
