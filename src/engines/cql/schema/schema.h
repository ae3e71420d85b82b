#pragma once

#include "base/result.h"
#include "base/task.h"
#include "engines/cql/options.h"
#include "engines/cql/schema/buckets.h"
#include "engines/cql/session.h"

namespace levee::cql {

// Creates the keyspace and its tables, or upgrades them, and returns the store's buckets. Many
// processes may do so at once. Refuses a newer schema, a keyspace with another program's tables,
// and a keyspace that could lose acknowledged writes in a single power cut.
Task<Result<Buckets>> open_schema(Session& session, const Url& url, const Datacenter& local);

}  // namespace levee::cql
