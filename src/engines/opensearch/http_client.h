#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include <curl/curl.h>

#include "base/result.h"
#include "engines/opensearch/location.h"

namespace levee::opensearch {

struct HttpRequest {
  const char* method = "GET";
  std::string target;  // The path and the query.
  std::string body;    // JSON, or empty.
  std::chrono::milliseconds timeout{};
  std::stop_token stop;  // Noticed within a second.
};

struct HttpReply {
  long status = 0;
  std::string body;
};

// Sends requests to one server, and keeps a connection for each that has run at the same time. It
// verifies certificates, follows no redirect and uses no proxy. Thread-safe.
class HttpClient {
 public:
  // `authorities` are certificates in PEM, or empty for the system's.
  HttpClient(Location location, std::string authorities);

  const Location& location() const { return location_; }

  // Blocks. It fails only if no whole reply came.
  Result<HttpReply> send(const HttpRequest& request);

 private:
  using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;

  Handle take_handle();
  Handle make_handle();

  const Location location_;
  std::string authorities_;
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_;

  std::mutex mutex_;
  std::vector<Handle> idle_;
};

}  // namespace levee::opensearch
