#include "engines/cql/schema/version.h"

#include <algorithm>
#include <array>
#include <vector>

#include "engines/cql/schema/side_tables.h"

namespace levee::cql {
namespace {

Task<Result<>> change_no_table(Session& /*session*/, const Url& /*url*/) {
  co_return Result<>();
}

constexpr std::array kSchemaSteps = {
    &change_no_table,  // To 2: writers hold leases, which a node of version 1 ignores.
    &add_side_tables,  // To 3: side records, mentions, and the index of each account's channels.
};

}  // namespace

std::span<const UpgradeStep> upgrade_steps() {
  return kSchemaSteps;
}

int latest_version() {
  return static_cast<int>(upgrade_steps().size()) + 1;
}

Task<Result<std::optional<SchemaVersion>>> read_version(Session& session, const Url& url) {
  const Rows rows = LEVEE_CO_TRY(co_await session.read(
      "SELECT version, bucket_hours FROM $keyspace.levee_schema WHERE store = 'messages'", {}));

  std::vector<SchemaVersion> highest_first;
  for (CellReader reader = rows.reader(); !reader.at_end();) {
    highest_first.push_back(
        {reader.integer().value_or(0), std::chrono::hours(reader.integer().value_or(0))});
  }
  if (highest_first.empty()) {
    co_return std::nullopt;
  }

  const SchemaVersion version = highest_first.front();
  if (version.number < 1 || version.number > latest_version()) {
    co_return fail(Code::kFailedPrecondition,
                   "keyspace {} has schema version {}, and this Levee reads up to version {}",
                   url.keyspace, version.number, latest_version());
  }

  const auto has_other_width = [&](const SchemaVersion& other) {
    return other.bucket_width != version.bucket_width;
  };
  if (version.bucket_width.count() < 1 || std::ranges::any_of(highest_first, has_other_width)) {
    co_return fail(Code::kFailedPrecondition,
                   "{}.levee_schema must hold one bucket width, as nodes that were first started "
                   "with different ones leave it with several: keep only the rows of the width in "
                   "use",
                   url.keyspace);
  }
  co_return version;
}

Task<Result<>> record_version(Session& session, SchemaVersion version) {
  const Result<> recorded = co_await session.write(
      "INSERT INTO $keyspace.levee_schema (store, version, bucket_hours) VALUES ('messages', ?, ?)",
      Cells().integer(version.number).integer(version.bucket_width.count()));
  if (!recorded) {
    co_return fail(Code::kUnavailable, "{}", recorded.error().message);
  }
  co_return recorded;
}

Task<Result<>> upgrade_schema(Session& session, const Url& url, SchemaVersion version,
                              std::span<const UpgradeStep> steps) {
  for (const UpgradeStep step : steps.subspan(version.number - 1)) {
    LEVEE_CO_TRY(co_await step(session, url));

    ++version.number;
    LEVEE_CO_TRY(co_await record_version(session, version));
  }
  co_return Result<>();
}

}  // namespace levee::cql
