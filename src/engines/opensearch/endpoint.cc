#include "engines/opensearch/endpoint.h"

#include <boost/json/parse.hpp>

#include "base/text.h"

namespace levee::opensearch {
namespace {

constexpr long kHttpOk = 200;
constexpr long kHttpUnauthorized = 401;
constexpr std::size_t kMaxReasonBytes = 300;

std::string text_at(const json::value& value, std::string_view pointer) {
  const json::value* text = find_at(value, pointer);
  if (text == nullptr || !text->is_string()) {
    return {};
  }
  return printable(std::string_view(text->get_string()).substr(0, kMaxReasonBytes));
}

Result<> check_complete(const json::value& reply) {
  if (const json::value* error = find_at(reply, "/_shards/failures/0/reason")) {
    return failure_from(*error);
  }
  if (const json::value* failed = find_at(reply, "/_shards/failed"); failed && *failed != 0) {
    return fail(Code::kUnavailable, "{} of the index's shards failed", failed->as_int64());
  }
  if (const json::value* late = find_at(reply, "/timed_out"); late && *late == true) {
    return fail(Code::kUnavailable, "some of the index's shards timed out");
  }
  return {};
}

}  // namespace

Result<json::value> Endpoint::send(const char* method, std::string_view action,
                                   std::string body) const {
  const HttpReply reply = LEVEE_TRY(client.send({
      .method = method,
      .target = fmt::format("/{}{}", name, action),
      .body = std::move(body),
      .timeout = timeout,
      .stop = stop,
  }));
  if (reply.status == kHttpUnauthorized) {
    return fail(Code::kUnavailable, "the user or the password in its URL is missing or wrong");
  }

  json::error_code malformed;
  json::value value = json::parse(reply.body, malformed);
  if (const json::value* error = find_at(value, "/error"); error && error->is_object()) {
    return failure_from(*error);
  }
  if (reply.status != kHttpOk || malformed) {
    return fail(Code::kUnavailable, "it answered with HTTP status {} and {}", reply.status,
                quote(reply.body));
  }

  LEVEE_TRY(check_complete(value));
  return value;
}

Failure failure_from(const json::value& error) {
  const json::value* root_cause = find_at(error, "/root_cause/0");
  const json::value& cause = root_cause != nullptr ? *root_cause : error;

  const std::string type = text_at(cause, "/type");
  const Code code = type == "index_not_found_exception" ? Code::kNotFound : Code::kUnavailable;
  return fail(code, "{}: {}", type, text_at(cause, "/reason"));
}

const json::value* find_at(const json::value& value, std::string_view pointer) {
  json::error_code absent;
  return value.find_pointer(pointer, absent);
}

}  // namespace levee::opensearch
