#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engines/cql/schema/buckets.h"
#include "engines/cql/session.h"

namespace levee::cql {

struct ChannelQuery {
  std::optional<std::string_view> account;  // Absent for the channels of every account.
  std::string_view after;
  std::size_t limit = 0;
};

// As MessageStore::channels and account_channels. The indexes keep a channel that a purge has
// emptied, so that every server's ListingCache stays true, and this leaves it out.
Task<Result<std::vector<std::string>>> list_channels_in_use(Session& session, Buckets buckets,
                                                            ChannelQuery query);

}  // namespace levee::cql
