#include "engines/opensearch/layout.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <boost/json/parse.hpp>
#include <fmt/ranges.h>
#include <xxhash.h>

#include "base/tenant.h"

namespace levee::opensearch {
namespace {

// The numbers of shards and replicas are left to the operator's index templates.
//
//   sort                     is the order of results, so a search ends with its page.
//   refresh_interval         is off, because `commit` refreshes.
//   gc_deletes               is off, so a deletion leaves no version behind that would refuse an
//                            older one after a restore. A late write may then bring a deleted
//                            entry back, which costs a search one candidate and no wrong result.
//   expunge_deletes_allowed  lets no segment keep a deleted entry through an `expunge`.
constexpr std::string_view kIndexDefinition = R"({
  "settings": {
    "sort.field": ["id", "channel"],
    "sort.order": ["desc", "asc"],
    "refresh_interval": "-1",
    "gc_deletes": "-1",
    "merge.policy.expunge_deletes_allowed": 0,
    "translog.durability": "request"
  },
  "mappings": {
    "dynamic": "strict",
    "_source": {"enabled": false},
    "_routing": {"required": true},
    "properties": {
      "account": {"type": "keyword"},
      "channel": {"type": "keyword"},
      "id": {"type": "long"},
      "author": {"type": "keyword", "doc_values": false},
      "terms": {"type": "text", "analyzer": "whitespace", "norms": false},
      "checkpoint": {"type": "binary", "store": true}
    }
  }
})";

json::object entry_at(std::string_view channel, messages::MessageId id) {
  return {{"account", account_of(channel)}, {"channel", channel}, {"id", number(id)}};
}

}  // namespace

json::object index_definition() {
  return json::parse(kIndexDefinition).as_object();
}

// A hash, because a search would take a name with a comma for a list.
std::string routing_of(std::string_view account) {
  return fmt::format("{:x}", XXH32(account.data(), account.size(), 0));
}

// At most 277 bytes, of the 512 that OpenSearch allows.
std::string entry_name(std::string_view channel, messages::MessageId id) {
  return fmt::format("{} {}", channel, number(id));
}

std::string author_term(const messages::UserDigest& author) {
  return fmt::format("{:02x}", fmt::join(author, ""));
}

std::int64_t entry_version(messages::Version version) {
  return std::max<std::int64_t>(number(version), 0);
}

json::object message_entry(std::string_view channel, const search::Document& document) {
  json::object entry = entry_at(channel, document.id);
  entry["author"] = author_term(document.author);
  entry["terms"] = document.terms;
  return entry;
}

json::object checkpoint_entry(std::string_view channel, std::string_view checkpoint) {
  json::object entry = entry_at(channel, kCheckpointId);
  entry["checkpoint"] = absl::Base64Escape({checkpoint.data(), checkpoint.size()});
  return entry;
}

search::IdRange without_checkpoint(search::IdRange ids) {
  return {std::max(ids.oldest, successor(kCheckpointId)), ids.newest};
}

}  // namespace levee::opensearch
