#include "engines/cql/schema/durability.h"

#include "base/clock.h"
#include "base/text.h"
#include "engines/cql/notes.h"

namespace levee::cql {
namespace {

constexpr std::string_view kCommitLogNamespace = "commitlog";

std::string_view settings_table(Product product) {
  return product == Product::kScylla ? "system.config" : "system_views.settings";
}

// ScyllaDB returns its settings as JSON, and treats any value but "batch" as periodic.
bool syncs_before_acknowledging(std::string_view mode) {
  return mode == "batch" || mode == "group" || mode == "\"batch\"";
}

// Returns nothing if neither this role nor an earlier one could read the setting.
Task<Result<std::optional<std::string>>> find_sync_mode(Session& session, Product product,
                                                        bool has_tables) {
  std::optional<std::string> stored;
  if (has_tables) {
    for (messages::Note& note :
         LEVEE_CO_TRY(co_await list_notes(session, kCommitLogNamespace, "", 1))) {
      stored = std::move(note.bytes);
    }
  }

  const std::string statement =
      fmt::format("SELECT value FROM {} WHERE name = 'commitlog_sync'", settings_table(product));
  const Rows rows = LEVEE_CO_TRY(co_await session.read_if_allowed(statement));
  const std::optional<std::string> mode(rows.reader().text());
  if (!mode) {
    co_return stored;
  }

  if (has_tables && mode != stored) {
    const messages::Note note{"sync", *mode};
    std::ignore =
        co_await write_notes(session, kCommitLogNamespace, {&note, 1}, SystemClock().now());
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
      LEVEE_CO_TRY(co_await find_sync_mode(session, cluster.product, has_tables));
  if (!mode) {
    co_return would_lose_writes(
        url, "a commit log whose setting Levee can't read",
        fmt::format("grant its role SELECT on {}", settings_table(cluster.product)));
  }
  if (!syncs_before_acknowledging(*mode)) {
    co_return would_lose_writes(
        url, "a commit log that is synced only periodically",
        "set `commitlog_sync: batch` on the cluster (on Cassandra, remove commitlog_sync_period)");
  }
  co_return Result<>();
}

}  // namespace levee::cql
