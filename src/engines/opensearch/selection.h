#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engines/opensearch/endpoint.h"
#include "search/index.h"

namespace levee::opensearch {

// The most entries or names that one request asks for.
inline constexpr std::size_t kPageSize = 1000;

// Clauses of the query language. Text in them is only ever data.
json::object field_is(std::string_view field, std::string_view value);
json::object channel_among(std::span<const std::string> channels);
json::object id_within(search::IdRange ids);
json::object all_of(json::array required, json::array excluded = {});
json::object any_of(json::array clauses);

// Some of the entries that the last refresh made visible.
struct Selection {
  std::string_view account;  // Empty for all of them, which asks every shard.
  json::object clause = all_of({});
};

// Sends `request` as a search of the selection.
Result<json::value> search_in(const Endpoint& alias, const Selection& selection,
                              json::object request);

struct Entry {
  search::Hit position;

  // Only with ScanOptions::reads_fields.
  messages::Version version{};
  std::string checkpoint;
};

struct ScanOptions {
  std::optional<search::Hit> after;
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  bool reads_fields = false;
};

// Visits the selection in the order of search::comes_before, a page at a time.
Result<> scan(const Endpoint& alias, const Selection& selection, ScanOptions options,
              const std::function<Result<>(Entry)>& visit);

}  // namespace levee::opensearch
