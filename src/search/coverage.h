#pragma once

#include <optional>
#include <string_view>

#include "search/index.h"

namespace levee::search {

// Says how much of an account an index holds. One node's Indexer implements it for the channels
// that the node owns, and a ring for all its nodes. Any loop may call it.
class Coverage {
 public:
  virtual ~Coverage() = default;

  // Has the account indexed from now on, unless it has no channel. Gives the index that holds all
  // of its history but for the last second, or nothing while some of that may be missing. The first
  // calls for an account wait briefly, so that a small one is complete at its first search.
  virtual Task<std::optional<IndexId>> cover(std::string_view account) = 0;
};

}  // namespace levee::search
