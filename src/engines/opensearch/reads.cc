#include "engines/opensearch/reads.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <fmt/ranges.h>

#include "base/tenant.h"
#include "engines/opensearch/layout.h"

namespace levee::opensearch {
namespace {

json::array phrase_clauses(std::span<const search::Phrase> phrases) {
  json::array clauses;
  clauses.reserve(phrases.size());
  for (const search::Phrase& phrase : phrases) {
    json::object& clause = clauses.emplace_back(nullptr).emplace_object();
    clause[phrase.ends_with_prefix ? "prefix" : "match_phrase"].emplace_object()["terms"] =
        fmt::to_string(fmt::join(phrase.terms, " "));
  }
  return clauses;
}

json::object query_clause(const search::IndexQuery& query) {
  json::array required = phrase_clauses(query.query.required);
  required.emplace_back(id_within(without_checkpoint(query.ids)));
  if (!query.channels.empty()) {
    required.emplace_back(channel_among(query.channels));
  }
  if (query.author) {
    required.emplace_back(field_is("author", author_term(*query.author)));
  }
  return all_of(std::move(required), phrase_clauses(query.query.excluded));
}

json::object values_request(std::string_view field, std::string_view after, std::size_t size) {
  json::object source;
  source["value"].emplace_object()["terms"].emplace_object()["field"] = field;

  json::object composite{{"size", size}};
  composite["sources"].emplace_array().emplace_back(std::move(source));
  composite["after"].emplace_object()["value"] = after;

  json::object request{{"size", 0}};
  request["aggs"].emplace_object()["values"].emplace_object()["composite"] = std::move(composite);
  return request;
}

}  // namespace

Result<std::vector<search::Hit>> find_hits(const Endpoint& alias, const search::IndexQuery& query) {
  LEVEE_CHECK(!query.account.empty());

  std::vector<search::Hit> hits;
  LEVEE_TRY(scan(alias, {query.account, query_clause(query)},
                 {.after = query.after, .limit = query.limit}, [&](Entry entry) {
                   hits.push_back(std::move(entry.position));
                   return Result<>();
                 }));
  return hits;
}

Result<std::vector<std::string>> list_values(const Endpoint& alias, const Selection& selection,
                                             std::string_view field, std::string_view after,
                                             std::size_t limit) {
  std::vector<std::string> values;
  while (values.size() < limit) {
    const std::size_t size = std::min(limit - values.size(), kPageSize);
    const json::value reply = LEVEE_TRY(search_in(
        alias, selection, values_request(field, values.empty() ? after : values.back(), size)));

    const json::array& buckets = reply.at_pointer("/aggregations/values/buckets").as_array();
    for (const json::value& bucket : buckets) {
      values.emplace_back(bucket.at("key").at("value").as_string());
    }
    if (buckets.size() < size) {
      break;
    }
  }
  return values;
}

Result<std::vector<std::string>> read_checkpoints(const Endpoint& alias,
                                                  std::span<const std::string> channels) {
  absl::flat_hash_map<std::string, std::string> found;
  const auto keep = [&](const Entry& entry) {
    found.emplace(entry.position.channel, entry.checkpoint);
    return Result<>();
  };

  for (std::size_t start = 0; start < channels.size(); start += kPageSize) {
    const auto page = channels.subspan(start, std::min(channels.size() - start, kPageSize));
    const Selection selection{
        account_of(page.front()),
        all_of({channel_among(page), id_within({kCheckpointId, kCheckpointId})})};
    LEVEE_TRY(scan(alias, selection, {.limit = page.size(), .reads_fields = true}, keep));
  }

  std::vector<std::string> checkpoints;
  checkpoints.reserve(channels.size());
  for (const std::string& channel : channels) {
    checkpoints.push_back(found[channel]);
  }
  return checkpoints;
}

}  // namespace levee::opensearch
