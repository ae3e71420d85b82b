#include "engines/cql/schema/durability.h"

#include "base/clock.h"
#include "base/text.h"
#include "engines/cql/notes.h"

namespace levee::cql {
namespace {

constexpr std::string_view kSyncShelf = "commitlog";

std::string_view settings_table(Database database) {
  return database == Database::kScylla ? "system.config" : "system_views.settings";
}

// ScyllaDB gives its values as JSON, and takes any but "batch" for periodic.
bool syncs_before_acknowledging(std::string_view mode) {
  return mode == "batch" || mode == "group" || mode == "\"batch\"";
}

// Gives nothing if neither this role nor an earlier one could read it.
Task<Result<std::optional<std::string>>> find_sync_mode(Session& session, Database database,
                                                        bool has_tables) {
  std::optional<std::string> remembered;
  if (has_tables) {
    for (messages::Note& note : LEVEE_CO_TRY(co_await list_notes(session, kSyncShelf, "", 1))) {
      remembered = std::move(note.bytes);
    }
  }

  const std::string statement =
      fmt::format("SELECT value FROM {} WHERE name = 'commitlog_sync'", settings_table(database));
  const Rows rows = LEVEE_CO_TRY(co_await session.read_if_allowed(statement));
  const std::optional<std::string> mode(rows.reader().text());
  if (!mode) {
    co_return remembered;
  }

  if (has_tables && mode != remembered) {
    const messages::Note note{"sync", *mode};
    std::ignore = co_await write_notes(session, kSyncShelf, {&note, 1}, SystemClock().now());
  }
  co_return mode;
}

Failure would_lose_writes(const Url& url, std::string_view cause, std::string_view remedy) {
  return fail(Code::kFailedPrecondition,
              "keyspace {} has one replica and {}, so one power cut could lose acknowledged "
              "messages: {}, or use three replicas. To accept the loss, add "
              "commitlog_sync=periodic to the URL",
              url.keyspace, cause, remedy);
}

}  // namespace

Task<Result<>> check_durability(Session& session, const Url& url, const Cluster& cluster,
                                const Replication& replication, bool has_tables) {
  if (replication.replicas != 1 || url.accepts_periodic_sync) {
    co_return Result<>();
  }
  if (!replication.has_commit_log) {
    co_return would_lose_writes(url, "no commit log", "set its durable_writes to true");
  }

  const std::optional<std::string> mode =
      LEVEE_CO_TRY(co_await find_sync_mode(session, cluster.database, has_tables));
  if (!mode) {
    co_return would_lose_writes(
        url, "a commit log whose setting Levee can't read",
        fmt::format("grant its role SELECT on {}", settings_table(cluster.database)));
  }
  if (!syncs_before_acknowledging(*mode)) {
    co_return would_lose_writes(
        url, "a commit log that is synced only periodically",
        "set `commitlog_sync: batch` on the cluster (on Cassandra, remove commitlog_sync_period)");
  }
  co_return Result<>();
}

}  // namespace levee::cql
