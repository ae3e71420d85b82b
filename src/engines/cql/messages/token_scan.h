#pragma once

#include <cstddef>

#include "engines/cql/scan/token_ranges.h"
#include "messages/store.h"

// MessageStore's scan, over Levee's own tables.
namespace levee::cql {

const TokenRanges& store_ranges();

// As Sweepable::sweep_ranges.
std::vector<messages::ScanRange> ranges_to_sweep();

Task<Result<messages::ScanPage>> scan_tokens(Session& session, const messages::ScanRange& range,
                                             std::size_t limit);

}  // namespace levee::cql
