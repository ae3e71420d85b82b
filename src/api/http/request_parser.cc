#include "api/http/request_parser.h"

namespace levee::api::http {
namespace {

namespace beast = boost::beast;

constexpr std::size_t kMaxHeaders = 200;

}  // namespace

// The headers are read in one pass, because looking each one up would add a tenth to the
// instructions that serve a cached page.
bool fill_request(const Parser::value_type& parsed, Request& request) {
  using beast::http::field;

  request.method = parsed.method_string();
  request.target = parsed.target();
  request.body = parsed.body();

  CallerHeaders& caller = request.caller = {};
  std::size_t headers = 0;
  for (const auto& header : parsed) {
    ++headers;
    if (header.name() == field::authorization) {
      caller.authorization = header.value();
    } else if (header.name() == field::host) {
      caller.host = header.value();
    } else if (header.name() == field::origin) {
      caller.origin = header.value();
    } else if (beast::iequals(header.name_string(), "Sec-Fetch-Site")) {
      caller.fetch_site = header.value();
    }
  }
  return headers <= kMaxHeaders;
}

Response too_many_headers_response() {
  const auto problem = fmt::format("there are more than {} headers", kMaxHeaders);
  return error_response({Code::kInvalidArgument, problem}, 431);
}

Response parse_error_response(beast::error_code error) {
  if (error == beast::http::error::body_limit) {
    const auto problem = fmt::format("the body is over {} MiB", wire::kMaxRequestBytes >> 20);
    return error_response({Code::kInvalidArgument, problem}, 413);
  }
  if (error == beast::http::error::header_limit) {
    const auto problem = fmt::format("the URL and headers are over {} KiB", kMaxHeaderBytes >> 10);
    return error_response({Code::kInvalidArgument, problem}, 431);
  }
  return error_response({Code::kInvalidArgument, "malformed HTTP request: " + error.message()});
}

}  // namespace levee::api::http
