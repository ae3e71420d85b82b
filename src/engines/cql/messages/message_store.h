#pragma once

#include <memory>

#include "base/metrics.h"
#include "engines/cql/options.h"
#include "messages/store.h"

namespace levee::cql {

// Message history in a keyspace of ScyllaDB or Cassandra, which it creates if need be.
//
// Fails on what only an operator can mend, such as a wrong password or a newer schema. A cluster
// that can't be reached is no failure: the store answers kUnavailable, and tries again when it is
// next used. Destroy it only when no call is under way.
Task<Result<std::unique_ptr<messages::MessageStore>>> open_message_store(Url url, Access access,
                                                                         Metrics& metrics);

}  // namespace levee::cql
