#include "engines/opensearch/selection.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <boost/json/serialize.hpp>

#include "engines/opensearch/layout.h"

namespace levee::opensearch {
namespace {

json::object object_of(std::string_view key, json::value value) {
  json::object object;
  object.emplace(key, std::move(value));
  return object;
}

json::object page_request(const ScanOptions& options, std::size_t size) {
  json::object request{{"size", size}, {"version", options.reads_fields}};
  request["sort"] = json::array{object_of("id", "desc"), object_of("channel", "asc")};
  request["stored_fields"] = options.reads_fields ? "checkpoint" : "_none_";
  if (options.after) {
    request["search_after"] = json::array{number(options.after->id), options.after->channel};
  }
  return request;
}

Result<Entry> entry_from(const json::value& hit) {
  const json::array& key = hit.at("sort").as_array();
  Entry entry{.position = {.channel = std::string(key.at(1).as_string()),
                           .id = messages::MessageId{key.at(0).as_int64()}}};

  if (const json::value* version = find_at(hit, "/_version")) {
    entry.version = messages::Version{version->as_int64()};
  }
  if (const json::value* checkpoint = find_at(hit, "/fields/checkpoint/0");
      checkpoint && !absl::Base64Unescape(checkpoint->as_string().c_str(), &entry.checkpoint)) {
    return fail(Code::kUnavailable, "it gave a checkpoint that isn't Base64");
  }
  return entry;
}

}  // namespace

json::object field_is(std::string_view field, std::string_view value) {
  return object_of("term", object_of(field, json::string(value)));
}

json::object channel_among(std::span<const std::string> channels) {
  return object_of("terms", object_of("channel", json::array(channels.begin(), channels.end())));
}

json::object id_within(search::IdRange ids) {
  const json::object bounds{{"gte", number(ids.oldest)}, {"lte", number(ids.newest)}};
  return object_of("range", object_of("id", bounds));
}

json::object all_of(json::array required, json::array excluded) {
  return object_of(
      "bool", json::object{{"filter", std::move(required)}, {"must_not", std::move(excluded)}});
}

json::object any_of(json::array clauses) {
  LEVEE_CHECK(!clauses.empty());  // OpenSearch would match everything.
  return object_of("bool", object_of("should", std::move(clauses)));
}

Result<json::value> search_in(const Endpoint& alias, const Selection& selection,
                              json::object request) {
  std::string action = "/_search?allow_partial_search_results=false";
  json::array required;
  required.emplace_back(selection.clause);
  if (!selection.account.empty()) {
    action += "&routing=" + routing_of(selection.account);
    required.emplace_back(field_is("account", selection.account));
  }

  request["query"] = all_of(std::move(required));
  request["track_total_hits"] = false;
  return alias.send("POST", action, json::serialize(request));
}

Result<> scan(const Endpoint& alias, const Selection& selection, ScanOptions options,
              const std::function<Result<>(Entry)>& visit) {
  while (options.limit > 0) {
    const std::size_t size = std::min(options.limit, kPageSize);
    const json::value reply = LEVEE_TRY(search_in(alias, selection, page_request(options, size)));

    const json::array& hits = reply.at("hits").at("hits").as_array();
    for (const json::value& hit : hits) {
      Entry entry = LEVEE_TRY(entry_from(hit));
      options.after = entry.position;
      LEVEE_TRY(visit(std::move(entry)));
    }
    options.limit = hits.size() == size ? options.limit - size : 0;
  }
  return {};
}

}  // namespace levee::opensearch
