#pragma once

#include <string_view>

#include "engines/cql/schema/buckets.h"
#include "engines/cql/session.h"
#include "messages/store.h"

namespace levee::cql {

// As MessageStore::read. It visits only the buckets that the channel has used, several at once if
// they turn out to be sparse, and stops early after a bounded number of round trips.
Task<Result<messages::RowSlice>> read_range(Session& session, Buckets buckets,
                                            std::string_view channel, messages::RowQuery query);

}  // namespace levee::cql
