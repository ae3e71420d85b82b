#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engines/opensearch/endpoint.h"
#include "search/index.h"

// How an index is laid out. It has an entry, which OpenSearch calls a document, for each message
// and each checkpoint, and all the entries of an account are in one shard.
namespace levee::opensearch {

// Raise it with any change to this file's results. Indexes are then built again.
inline constexpr int kLayoutVersion = 1;

// A channel's checkpoint is its entry at this ID, which no message has.
inline constexpr messages::MessageId kCheckpointId = messages::kBeforeAll;

// The settings and the mappings of a new index.
json::object index_definition();

std::string routing_of(std::string_view account);
std::string entry_name(std::string_view channel, messages::MessageId id);
std::string author_term(const messages::UserDigest& author);

// OpenSearch takes no negative version. Only imported history has one, and its edits don't.
std::int64_t entry_version(messages::Version version);

json::object message_entry(std::string_view channel, const search::Document& document);
json::object checkpoint_entry(std::string_view channel, std::string_view checkpoint);

// The part of a range that messages can be in.
search::IdRange without_checkpoint(search::IdRange ids);

}  // namespace levee::opensearch
