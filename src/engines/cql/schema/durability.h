#pragma once

#include "engines/cql/schema/keyspace.h"

namespace levee::cql {

// Refuses a keyspace in which one machine's power cut would lose acknowledged writes, unless the
// URL accepts that: it has one replica, and the cluster acknowledges before it syncs its commit
// log.
//
// A role may be unable to read the cluster's settings. So where Levee's tables exist, what another
// role has read is kept in them, and stands in.
Task<Result<>> check_durability(Session& session, const Url& url, const Cluster& cluster,
                                const Replication& replication, bool has_tables);

}  // namespace levee::cql
