#pragma once

#include <chrono>
#include <optional>
#include <span>

#include "base/result.h"
#include "base/task.h"
#include "engines/cql/options.h"
#include "engines/cql/session.h"

// The table `levee_schema` has a row for each version that a keyspace has been at.
namespace levee::cql {

struct SchemaVersion {
  int number = 0;
  std::chrono::hours bucket_width{0};
};

// Leads from one version to the next. The version's row is written after it, so it must be safe to
// run again after a crash, and on several nodes at once.
using UpgradeStep = Task<Result<>> (*)(Session& session, const Url& url);

// The first leads from version 1 to version 2, and the last to today's.
std::span<const UpgradeStep> upgrade_steps();
int latest_version();

// The highest version, or nothing if no process has finished creating the store. Refuses one that
// is newer than today's.
Task<Result<std::optional<SchemaVersion>>> read_version(Session& session, const Url& url);

Task<Result<>> record_version(Session& session, SchemaVersion version);

// Takes the steps that follow `version`, in order, and records each.
Task<Result<>> upgrade_schema(Session& session, const Url& url, SchemaVersion version,
                              std::span<const UpgradeStep> steps = upgrade_steps());

}  // namespace levee::cql
