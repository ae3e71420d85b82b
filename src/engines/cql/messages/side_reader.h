#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engines/cql/session.h"
#include "messages/store.h"

// Reads of the tables `side` and `transient_side`.
namespace levee::cql {

// As MessageStore::find_side. Up to 100 keys of one space and scope take one statement.
Task<Result<std::vector<std::optional<messages::SideRecord>>>> find_side_records(
    Session& session, std::span<const messages::SideKey> keys);

// As MessageStore::read_side. It stops early after a bounded number of round trips.
Task<Result<messages::SideSlice>> read_side_range(Session& session, messages::SideQuery query);

// Up to `limit` of the names in the account's index that follow `after`.
Task<Result<std::vector<std::string>>> list_account_channels(Session& session,
                                                             std::string_view account,
                                                             std::string_view after,
                                                             std::size_t limit);

}  // namespace levee::cql
