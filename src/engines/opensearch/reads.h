#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engines/opensearch/selection.h"
#include "search/index.h"

// The reads of search::Index.
namespace levee::opensearch {

Result<std::vector<search::Hit>> find_hits(const Endpoint& alias, const search::IndexQuery& query);

// The distinct values of a field, which is "account" or "channel".
Result<std::vector<std::string>> list_values(const Endpoint& alias, const Selection& selection,
                                             std::string_view field, std::string_view after,
                                             std::size_t limit);

Result<std::vector<std::string>> read_checkpoints(const Endpoint& alias,
                                                  std::span<const std::string> channels);

}  // namespace levee::opensearch
