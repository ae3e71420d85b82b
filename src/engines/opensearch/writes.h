#pragma once

#include <span>

#include "engines/opensearch/endpoint.h"
#include "search/index.h"

// The writes of search::Index. Each is durable when it returns, and visible after a `refresh`.
namespace levee::opensearch {

Result<> apply_updates(const Endpoint& alias, std::span<const search::ChannelUpdate> updates);

Result<> erase_subject(const Endpoint& alias, const messages::Subject& subject,
                       messages::Version cutoff);

Result<> refresh(const Endpoint& alias);

}  // namespace levee::opensearch
