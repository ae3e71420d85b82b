#pragma once

#include <cstddef>
#include <vector>

#include "engines/cql/session.h"
#include "messages/store.h"

// MessageStore's split and scan. A range is a span of Murmur3 tokens, which a scan walks in each
// table in turn. Its `begin` holds the table, the span's start and the database's paging state; its
// `end` holds the span's end.
namespace levee::cql {

std::vector<messages::ScanRange> split_tokens(std::size_t count);

Task<Result<messages::ScanPage>> scan_tokens(Session& session, const messages::ScanRange& range,
                                             std::size_t limit);

}  // namespace levee::cql
