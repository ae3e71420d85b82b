#pragma once

#include <string_view>

#include "engines/cql/options.h"
#include "engines/cql/session.h"

// What version 3 of the schema adds.
namespace levee::cql {

inline constexpr std::string_view kCreateSide = R"(
    CREATE TABLE IF NOT EXISTS $keyspace.side (
      scope text,
      space int,
      part blob,
      key blob,
      value blob,
      PRIMARY KEY ((scope, space, part), key)
    ) WITH compaction = {'class': 'LeveledCompactionStrategy'}
      AND gc_grace_seconds = 864000)";

inline constexpr std::string_view kCreateTransientSide = R"(
    CREATE TABLE IF NOT EXISTS $keyspace.transient_side (
      scope text,
      space int,
      part blob,
      key blob,
      value blob,
      PRIMARY KEY ((scope, space, part), key)
    ) WITH compaction = {'class': 'LeveledCompactionStrategy'}
      AND gc_grace_seconds = 0)";

// Fails if the keyspace has another program's table under one of those two names. Levee's own,
// which an upgrade that was cut short leaves, are known by their columns.
Task<Result<>> check_side_tables_are_levees(Session& session, const Url& url);

// Adds version 3's columns to `message_body` and `channels`, unless they have them.
Task<Result<>> add_side_columns(Session& session, const Url& url);

// The upgrade step from version 2. It reads the name of every channel, and no message.
Task<Result<>> add_side_tables(Session& session, const Url& url);

}  // namespace levee::cql
