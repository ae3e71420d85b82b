#pragma once

#include <chrono>
#include <stop_token>
#include <string>
#include <string_view>

#include <boost/json/value.hpp>

#include "base/result.h"
#include "engines/opensearch/http_client.h"

namespace levee::opensearch {

namespace json = boost::json;

// An index or an alias, as one call sees it. Its requests block.
//
// This folder reads replies with Boost.JSON's accessors, which throw if one has another shape than
// OpenSearch gives. OpenSearchIndex catches that.
struct Endpoint {
  // `action` follows the name in the path, as in "/_refresh". A reply that only some of the shards
  // gave is a failure. It is kNotFound if there is no such index, and otherwise kUnavailable.
  Result<json::value> send(const char* method, std::string_view action,
                           std::string body = {}) const;

  Endpoint at(std::string other_name) const {
    return {client, std::move(other_name), timeout, stop};
  }

  HttpClient& client;
  std::string name;
  std::chrono::milliseconds timeout;  // For each request.
  std::stop_token stop;
};

// What an "error" object in a reply means, with the codes that `send` gives.
Failure failure_from(const json::value& error);

// The value at a JSON Pointer, or null.
const json::value* find_at(const json::value& value, std::string_view pointer);

}  // namespace levee::opensearch
