#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engines/cql/schema/buckets.h"
#include "engines/cql/session.h"
#include "messages/store.h"

// The point lookups of MessageStore. Each keeps the contract of its counterpart there.
namespace levee::cql {

Task<Result<messages::Version>> read_high_water(Session& session, Buckets buckets,
                                                std::string_view channel);

Task<Result<std::vector<std::optional<messages::Row>>>> find_rows(
    Session& session, Buckets buckets, std::string_view channel,
    std::span<const messages::MessageId> ids);

Task<Result<std::vector<std::optional<messages::MessageId>>>> find_nonce_ids(
    Session& session, std::string_view channel, std::span<const messages::Nonce> nonces);

Task<Result<std::vector<messages::ChangeRecord>>> read_change_records(Session& session,
                                                                      std::string_view channel,
                                                                      messages::Version after,
                                                                      std::size_t limit);

}  // namespace levee::cql
