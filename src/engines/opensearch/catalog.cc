#include "engines/opensearch/catalog.h"

#include <boost/json/serialize.hpp>

#include "base/random.h"
#include "base/text.h"
#include "engines/opensearch/layout.h"
#include "search/text/terms.h"

namespace levee::opensearch {
namespace {

using search::IndexId;

// Text, because OpenSearch doesn't keep every 64-bit number in a mapping exactly.
json::object mark_of(IndexId id) {
  return {{"id", std::to_string(std::to_underlying(id))},
          {"layout", kLayoutVersion},
          {"terms", search::kTermsVersion}};
}

// Gives nothing for an index of another version, or one that has lost its alias.
std::optional<IndexId> id_if_usable(const Endpoint& index, const json::value& description) {
  const json::value& mark = description.at_pointer("/mappings/_meta/levee");
  const json::value* digits = find_at(mark, "/id");
  if (digits == nullptr || !digits->is_string()) {
    return std::nullopt;
  }

  const IndexId id{parse_number<std::uint64_t>(digits->get_string()).value_or(0)};
  const bool has_alias = description.at("aliases").as_object().contains(alias_of(index, id).name);
  return has_alias && mark == mark_of(id) ? std::optional(id) : std::nullopt;
}

Result<std::optional<IndexId>> read_index_id(const Endpoint& index) {
  const Result<json::value> reply = index.send("GET", "");
  if (!reply) {
    if (reply.error().code == Code::kNotFound) {
      return std::nullopt;
    }
    return Failure(reply.error());
  }

  if (find_at(*reply, fmt::format("/{}/mappings/_meta/levee", index.name)) == nullptr) {
    return fail(Code::kUnavailable, "it has an index {} that Levee didn't create: name another",
                quote(index.name));
  }

  const std::optional<IndexId> id = id_if_usable(index, reply->at(index.name));
  if (!id) {
    LEVEE_TRY(index.send("DELETE", "?ignore_unavailable=true"));
  }
  return id;
}

// An index can be found a moment before its shards have started. Whatever else goes wrong here,
// the next request reports it better.
void wait_for_new_shards(const Endpoint& index) {
  std::ignore = index.at("_cluster/health/" + index.name)
                    .send("GET", "?wait_for_no_initializing_shards=true&timeout=5s");
}

}  // namespace

Result<std::optional<IndexId>> Catalog::look_up(const Endpoint& index) {
  const std::optional<IndexId> id = LEVEE_TRY(read_index_id(index));
  if (id && id != last_found()) {
    wait_for_new_shards(index);
  }

  last_found_ = id.value_or(IndexId{});
  return id;
}

Result<IndexId> Catalog::look_up_or_create(const Endpoint& index) {
  if (const std::optional<IndexId> id = LEVEE_TRY(look_up(index))) {
    return *id;
  }

  const IndexId proposed{random_number() | 1};
  json::object definition = index_definition();
  definition["mappings"].as_object()["_meta"].emplace_object()["levee"] = mark_of(proposed);
  definition["aliases"].emplace_object()[alias_of(index, proposed).name].emplace_object();

  // If another node was first, this fails and its index is the one to use.
  const Result<json::value> created = index.send("PUT", "", json::serialize(definition));
  if (const std::optional<IndexId> id = LEVEE_TRY(look_up(index))) {
    return *id;
  }
  LEVEE_TRY(created);
  return fail(Code::kUnavailable, "the index was deleted as soon as it had been created");
}

std::optional<IndexId> Catalog::last_found() const {
  const IndexId id = last_found_;
  return id == IndexId{} ? std::nullopt : std::optional(id);
}

Endpoint alias_of(const Endpoint& index, IndexId id) {
  return index.at(fmt::format("{}-{:016x}", index.name, std::to_underlying(id)));
}

}  // namespace levee::opensearch
