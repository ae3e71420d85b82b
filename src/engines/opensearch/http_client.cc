#include "engines/opensearch/http_client.h"

#include <array>

#include "base/text.h"

namespace levee::opensearch {
namespace {

constexpr long kConnectTimeoutMs = 3000;
constexpr std::size_t kMaxHttpReplyBytes = 64 << 20;

curl_slist* json_headers() {
  // Without the second, curl would ask for leave before it sends a large body.
  return curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:");
}

// To take fewer bytes than were given ends the transfer.
std::size_t append_to_reply(char* bytes, std::size_t, std::size_t count, void* reply) {
  std::string& body = static_cast<HttpReply*>(reply)->body;
  if (body.size() + count > kMaxHttpReplyBytes) {
    return 0;
  }
  body.append(bytes, count);
  return count;
}

int abort_if_stopped(void* request, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<const HttpRequest*>(request)->stop.stop_requested() ? 1 : 0;
}

}  // namespace

HttpClient::HttpClient(Location location, std::string authorities)
    : location_(std::move(location)),
      authorities_(std::move(authorities)),
      headers_(json_headers(), curl_slist_free_all) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  LEVEE_CHECK(started == CURLE_OK);
}

Result<HttpReply> HttpClient::send(const HttpRequest& request) {
  if (request.stop.stop_requested()) {
    return fail(Code::kUnavailable, "the request was stopped");
  }

  HttpReply reply;
  std::array<char, CURL_ERROR_SIZE> cause{};
  Handle handle = take_handle();
  CURL* curl = handle.get();

  curl_easy_setopt(curl, CURLOPT_URL, (location_.origin + request.target).c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method);
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &request);

  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause.data());
  const CURLcode outcome = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);

  if (outcome == CURLE_ABORTED_BY_CALLBACK) {
    return fail(Code::kUnavailable, "the request was stopped");
  }
  if (outcome != CURLE_OK) {
    return fail(Code::kUnavailable, "{}",
                printable(cause[0] != '\0' ? cause.data() : curl_easy_strerror(outcome)));
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);

  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(handle));
  return reply;
}

HttpClient::Handle HttpClient::take_handle() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    return make_handle();
  }

  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

HttpClient::Handle HttpClient::make_handle() {
  Handle handle(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  LEVEE_CHECK(curl != nullptr);

  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, kConnectTimeoutMs);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to_reply);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, abort_if_stopped);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

  if (!location_.user.empty()) {
    curl_easy_setopt(curl, CURLOPT_USERNAME, location_.user.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, location_.password.c_str());
  }
  if (!authorities_.empty()) {
    curl_blob certificates{authorities_.data(), authorities_.size(), CURL_BLOB_NOCOPY};
    curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &certificates);
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  return handle;
}

}  // namespace levee::opensearch
