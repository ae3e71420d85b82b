#include "engines/cql/schema/keyspace.h"

#include <absl/strings/str_replace.h>
#include <spdlog/spdlog.h>

#include "base/text.h"

namespace levee::cql {
namespace {

constexpr int kDefaultReplicas = 3;

// Reads a keyspace's `replication` map, whose cell holds a count and then each key and value.
int replicas_in(std::string_view map, std::string_view datacenter) {
  CellReader entries(map.substr(std::min(map.size(), sizeof(std::int32_t))));
  while (!entries.at_end()) {
    const std::optional<std::string_view> key = entries.text();
    const std::optional<std::string_view> value = entries.text();
    if (key == datacenter || key == "replication_factor") {
      return parse_number<int>(value.value_or("")).value_or(1);
    }
  }
  return 0;
}

}  // namespace

// Every role may read system_schema, and only ScyllaDB has this table there.
Task<Result<Cluster>> identify_cluster(Session& session, Datacenter local) {
  const Rows rows =
      LEVEE_CO_TRY(co_await session.read("SELECT table_name FROM system_schema.tables WHERE "
                                         "keyspace_name = 'system_schema' AND table_name = ?",
                                         Cells().text("scylla_tables")));
  co_return Cluster{rows.cells.empty() ? Product::kCassandra : Product::kScylla, std::move(local)};
}

Task<Result<Replication>> find_replication(Session& session, const Url& url,
                                           const Cluster& cluster) {
  const Datacenter& local = cluster.local;
  const Rows existing = LEVEE_CO_TRY(co_await session.read(
      "SELECT replication, durable_writes FROM system_schema.keyspaces WHERE keyspace_name = ?",
      Cells().text(url.keyspace)));

  if (CellReader row = existing.reader(); !row.at_end()) {
    constexpr std::string_view kTrue = "\x01";
    const int replicas = replicas_in(row.text().value_or(""), local.name);
    co_return Replication{
        .replicas = replicas, .has_commit_log = row.text() == kTrue, .exists = true};
  }

  const int replicas = url.replication.value_or(std::min(kDefaultReplicas, local.nodes));
  if (replicas > local.nodes) {
    co_return fail(Code::kUnavailable, "replication={} needs as many nodes, and {} has {}",
                   replicas, quote(local.name), local.nodes);
  }
  co_return Replication{.replicas = replicas};
}

std::vector<std::string> keyspace_statements(const Cluster& cluster, int replicas) {
  const std::string plain = fmt::format(
      "CREATE KEYSPACE IF NOT EXISTS $keyspace "
      "WITH replication = {{'class': 'NetworkTopologyStrategy', '{}': {}}}",
      absl::StrReplaceAll(cluster.local.name, {{"'", "''"}}), replicas);

  // ScyllaDB's tablets need one replica in each rack, or one in all. Virtual nodes spread any
  // number over the racks. Releases from before tablets refuse the option, and use virtual nodes
  // anyway.
  const bool suits_tablets = replicas == 1 || replicas == cluster.local.racks;
  if (cluster.product == Product::kScylla && !suits_tablets) {
    return {plain + " AND tablets = {'enabled': false}", plain};
  }
  return {plain};
}

Task<Result<>> create_keyspace(Session& session, const Url& url, const Cluster& cluster,
                               int replicas) {
  if (!url.replication && replicas < kDefaultReplicas) {
    spdlog::warn("keyspace {} gets replication={}, as the cluster is small: it survives no failure",
                 url.keyspace, replicas);
  }

  Result<> created;
  for (const std::string& statement : keyspace_statements(cluster, replicas)) {
    created = co_await session.change_schema(statement);
    if (created || created.error().code == Code::kUnavailable) {
      co_return created;
    }
  }
  co_return fail(created.error().code, "can't create a keyspace with {} replicas in {} racks. {}",
                 replicas, cluster.local.racks, created.error().message);
}

}  // namespace levee::cql
