#pragma once

#include <span>

#include "engines/cql/schema/buckets.h"
#include "engines/cql/session.h"
#include "messages/store.h"

namespace levee::cql {

// As MessageStore::overwrite.
Task<Result<>> overwrite_rows(Session& session, Buckets buckets, std::string_view channel,
                              std::span<const messages::Row> rows);

}  // namespace levee::cql
