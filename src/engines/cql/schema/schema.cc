#include "engines/cql/schema/schema.h"

#include <algorithm>
#include <array>
#include <set>

#include <spdlog/spdlog.h>

#include "base/clock.h"
#include "base/text.h"
#include "engines/cql/notes.h"
#include "engines/cql/schema/durability.h"
#include "engines/cql/schema/side_tables.h"
#include "engines/cql/schema/version.h"
#include "messages/bucket_width.h"
#include "messages/store.h"

namespace levee::cql {
namespace {

constexpr std::chrono::hours kDefaultBucketWidth = std::chrono::days(10);

struct SchemaObject {
  std::string_view name;
  std::string_view statement;
};

// This table is created first, and its row is written last. Its columns are the same in every
// version.
constexpr std::string_view kVersionTable = "levee_schema";

// Today's schema, for a new keyspace. A change here needs an upgrade step in version.cc.
// docs/cql.md gives the reasons for these choices.
constexpr std::array<SchemaObject, 9> kSchemaObjects = {{
    {kVersionTable, R"(
      CREATE TABLE IF NOT EXISTS $keyspace.levee_schema (
        store text,
        version int,
        bucket_hours int,
        PRIMARY KEY (store, version, bucket_hours)
      ) WITH CLUSTERING ORDER BY (version DESC, bucket_hours ASC))"},
    {"message_body", R"(
      CREATE TYPE IF NOT EXISTS $keyspace.message_body (
        version bigint,
        origin bigint,
        author_id text,
        content text,
        metadata text,
        reply_to bigint,
        edited_at timestamp,
        mentions frozen<list<text>>
      ))"},
    {"messages", R"(
      CREATE TABLE IF NOT EXISTS $keyspace.messages (
        channel_id text,
        bucket int,
        message_id bigint,
        body frozen<message_body>,
        deletion frozen<message_body>,
        PRIMARY KEY ((channel_id, bucket), message_id)
      ) WITH CLUSTERING ORDER BY (message_id DESC)
        AND compaction = {'class': 'LeveledCompactionStrategy'}
        AND gc_grace_seconds = 864000)"},
    {"channels", R"(
      CREATE TABLE IF NOT EXISTS $keyspace.channels (
        channel_id text,
        bucket int,
        purged_before bigint STATIC,
        high_water bigint STATIC,
        has_summaries boolean STATIC,
        PRIMARY KEY (channel_id, bucket)
      ) WITH CLUSTERING ORDER BY (bucket DESC)
        AND compaction = {'class': 'LeveledCompactionStrategy'}
        AND gc_grace_seconds = 864000)"},
    {"changes", R"(
      CREATE TABLE IF NOT EXISTS $keyspace.changes (
        channel_id text,
        version bigint,
        kind int,
        message_id bigint,
        PRIMARY KEY (channel_id, version)
      ) WITH default_time_to_live = 691200
        AND compaction = {'class': 'TimeWindowCompactionStrategy',
                          'compaction_window_unit': 'DAYS', 'compaction_window_size': 1}
        AND gc_grace_seconds = 0)"},
    {"nonces", R"(
      CREATE TABLE IF NOT EXISTS $keyspace.nonces (
        channel_id text,
        author_id text,
        nonce text,
        message_id bigint,
        PRIMARY KEY (channel_id, author_id, nonce)
      ) WITH default_time_to_live = 4200
        AND compaction = {'class': 'TimeWindowCompactionStrategy',
                          'compaction_window_unit': 'MINUTES', 'compaction_window_size': 5}
        AND gc_grace_seconds = 0)"},
    {"notes", R"(
      CREATE TABLE IF NOT EXISTS $keyspace.notes (
        shelf text,
        name text,
        bytes blob,
        PRIMARY KEY (shelf, name)
      ) WITH gc_grace_seconds = 0)"},
    {"side", kCreateSide},
    {"transient_side", kCreateTransientSide},
}};

static_assert(std::chrono::seconds(691'200) > messages::kChangeRetention);

using TableNames = std::set<std::string, std::less<>>;

Task<Result<TableNames>> list_tables(Session& session, const Url& url) {
  const Rows rows = LEVEE_CO_TRY(
      co_await session.read("SELECT table_name FROM system_schema.tables WHERE keyspace_name = ?",
                            Cells().text(url.keyspace)));

  TableNames names;
  for (CellReader reader = rows.reader(); !reader.at_end();) {
    names.emplace(reader.text().value_or(""));
  }
  co_return names;
}

// The width is part of the row's key. So of two processes that race with different widths, at least
// one reads both rows back, and stops.
Task<Result<>> create_tables(Session& session, const Url& url) {
  for (const SchemaObject& object : kSchemaObjects) {
    LEVEE_CO_TRY(co_await session.change_schema(object.statement));
  }

  // An older release may have made some of them, and stopped before it recorded its version.
  LEVEE_CO_TRY(co_await add_side_columns(session, url));

  const std::chrono::hours width = url.bucket_width.value_or(kDefaultBucketWidth);
  co_return co_await record_version(session, {latest_version(), width});
}

Result<> check_names_are_free(const TableNames& tables, const Url& url) {
  for (const SchemaObject& object : kSchemaObjects) {
    if (tables.contains(object.name)) {
      return fail(Code::kFailedPrecondition,
                  "keyspace {} has a table {} that Levee didn't create: name another keyspace",
                  url.keyspace, object.name);
    }
  }
  return {};
}

struct ExpiringTable {
  std::string_view name;
  std::string_view note;  // The key of the note which says that its tombstone_gc has been set.
};

constexpr std::array<ExpiringTable, 4> kExpiringTables = {{
    {"changes", "mode"},
    {"nonces", "mode"},
    {"notes", "mode"},
    {"transient_side", "transient_side"},
}};

// ScyllaDB keeps expired cells until their range is repaired, whatever gc_grace_seconds says,
// unless a table's tombstone_gc is in timeout mode. This sets it once, so an operator's later
// choice stays.
Task<Result<>> let_scylla_drop_expired_rows(Session& session, const Url& url) {
  constexpr std::string_view kTombstoneGcNamespace = "tombstone_gc";
  const std::vector<messages::Note> done =
      LEVEE_CO_TRY(co_await list_notes(session, kTombstoneGcNamespace, "", kExpiringTables.size()));

  std::vector<messages::Note> notes;
  for (const auto& [table, note] : kExpiringTables) {
    if (std::ranges::count(done, note, &messages::Note::key) > 0) {
      continue;
    }

    const std::string statement = fmt::format(
        R"(ALTER TABLE "{}".{} WITH tombstone_gc = {{'mode': 'timeout'}})", url.keyspace, table);
    if (const Result<> altered = co_await session.change_schema(statement); !altered) {
      co_return fail(altered.error().code, "`{}` failed. {}", statement, altered.error().message);
    }
    notes.push_back({std::string(note), "timeout"});
  }
  co_return co_await write_notes(session, kTombstoneGcNamespace, notes, SystemClock().now());
}

}  // namespace

Task<Result<Buckets>> open_schema(Session& session, const Url& url, const Datacenter& local) {
  std::optional<SchemaVersion> version;

  const TableNames tables = LEVEE_CO_TRY(co_await list_tables(session, url));
  if (tables.contains(kVersionTable)) {
    version = LEVEE_CO_TRY(co_await read_version(session, url));
  } else {
    LEVEE_CO_TRY(check_names_are_free(tables, url));
  }

  // This comes before any step, so that the release which made the keyspace still opens it.
  if (!version || version->number < latest_version()) {
    LEVEE_CO_TRY(co_await check_side_tables_are_levees(session, url));
  }

  const Cluster cluster = LEVEE_CO_TRY(co_await identify_cluster(session, local));
  const Replication replication = LEVEE_CO_TRY(co_await find_replication(session, url, cluster));

  // A keyspace that an operator has made keeps its replication.
  if (!replication.exists) {
    LEVEE_CO_TRY(
        co_await check_durability(session, url, cluster, replication, /*has_tables=*/false));
    LEVEE_CO_TRY(co_await create_keyspace(session, url, cluster, replication.replicas));
  }
  if (!version) {
    LEVEE_CO_TRY(co_await create_tables(session, url));
    version = LEVEE_CO_TRY(co_await read_version(session, url));
  }

  LEVEE_CO_TRY(co_await check_durability(session, url, cluster, replication, /*has_tables=*/true));
  if (!version) {
    co_return fail(Code::kUnavailable, "keyspace {} changed while it was set up", url.keyspace);
  }
  if (url.bucket_width && url.bucket_width != version->bucket_width) {
    co_return fail(Code::kFailedPrecondition, "keyspace {} was created with bucket={}, not {}",
                   url.keyspace, messages::format_bucket_width(version->bucket_width),
                   messages::format_bucket_width(*url.bucket_width));
  }

  LEVEE_CO_TRY(co_await upgrade_schema(session, url, *version));
  if (cluster.product == Product::kScylla) {
    if (const Result<> set = co_await let_scylla_drop_expired_rows(session, url); !set) {
      spdlog::warn("expired rows will stay until a repair: {}", set.error().message);
    }
  }
  co_return Buckets(version->bucket_width);
}

}  // namespace levee::cql
