#pragma once

#include <string>
#include <vector>

#include "engines/cql/options.h"
#include "engines/cql/session.h"

namespace levee::cql {

enum class Product { kCassandra, kScylla };

struct Cluster {
  Product product = Product::kCassandra;
  Datacenter local;
};

Task<Result<Cluster>> identify_cluster(Session& session, Datacenter local);

// How a keyspace keeps its data in the local datacenter.
struct Replication {
  int replicas = 0;
  bool has_commit_log = true;
  bool exists = false;
};

// Returns the replication of the URL's keyspace, or the one that it would be created with if it
// doesn't exist.
Task<Result<Replication>> find_replication(Session& session, const Url& url,
                                           const Cluster& cluster);

// The statements that would create the keyspace, best first. A cluster may refuse some of them.
std::vector<std::string> keyspace_statements(const Cluster& cluster, int replicas);

Task<Result<>> create_keyspace(Session& session, const Url& url, const Cluster& cluster,
                               int replicas);

}  // namespace levee::cql
