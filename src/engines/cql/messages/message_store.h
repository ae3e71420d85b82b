#pragma once

#include <memory>

#include "base/metrics.h"
#include "engines/cql/options.h"
#include "messages/store.h"

namespace levee::cql {

// Opens the message history in a keyspace of ScyllaDB or Cassandra, and creates it if necessary.
//
// Fails on a problem that only an operator can fix, such as a wrong password or a newer schema. An
// unreachable cluster is not such a failure: the store answers kUnavailable, and tries to connect
// again when it is next used. Destroy the store only when no call is in progress.
Task<Result<std::unique_ptr<messages::MessageStore>>> open_message_store(
    Url url, ConnectOptions connect_options, Metrics& metrics);

}  // namespace levee::cql
