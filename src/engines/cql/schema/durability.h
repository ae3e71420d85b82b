#pragma once

#include "engines/cql/schema/keyspace.h"

namespace levee::cql {

// Refuses a keyspace in which one machine's power cut would lose acknowledged writes, unless the
// URL accepts that. Such a keyspace has one replica, on a cluster that acknowledges a write before
// it syncs its commit log.
//
// A role may be unable to read the cluster's settings. So where Levee's tables exist, a role that
// can read the setting stores it there, and other roles use the stored value.
Task<Result<>> check_durability(Session& session, const Url& url, const Cluster& cluster,
                                const Replication& replication, bool has_tables);

}  // namespace levee::cql
