#include "api/http/request_parser.h"

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "base/text.h"

namespace levee::api::http {
namespace {

namespace beast = boost::beast;

// Each header takes far more memory than its text.
constexpr std::size_t kMaxHeaders = 200;

Response bad_request(std::string problem, int status = 400) {
  return error_response({Code::kInvalidArgument, std::move(problem)}, status);
}

// Beast skips a coding that it doesn't know. Unless `chunked` follows, it then sees no body, and
// would read the body as the next request.
std::optional<Response> check_transfer_encoding(const Parser& parser, std::string_view coding) {
  constexpr unsigned kHttp11 = 11;
  if (parser.get().version() < kHttp11) {
    return bad_request("HTTP/1.0 has no Transfer-Encoding: give a Content-Length");
  }
  if (!parser.chunked() || !beast::iequals(coding, "chunked")) {
    return bad_request(fmt::format("Transfer-Encoding must be chunked, got {}", quote(coding)),
                       parser.chunked() ? 501 : 400);
  }
  return std::nullopt;
}

std::optional<Response> check_content_encoding(const Parser& parser, std::string_view coding) {
  const bool has_body = parser.chunked() || parser.content_length().value_or(0) > 0;
  if (!has_body || coding.empty() || beast::iequals(coding, "identity")) {
    return std::nullopt;
  }

  Response refusal = bad_request(
      fmt::format("Content-Encoding {} is not supported: send the body as it is", quote(coding)),
      415);
  refusal.headers = "Accept-Encoding: identity\r\n";
  return refusal;
}

// Turns the target "http://HOST/PATH" into "/PATH". Its host replaces the Host header, as RFC 9112
// asks. Any other target is left for the router to refuse.
void split_absolute_target(Request& request) {
  const auto url = boost::urls::parse_absolute_uri(request.target);
  if (!url || url->encoded_host().empty() || url->has_userinfo() ||
      (url->scheme_id() != boost::urls::scheme::http &&
       url->scheme_id() != boost::urls::scheme::https)) {
    return;
  }

  request.caller.host = std::string_view(url->encoded_authority());
  request.target = url->encoded_path().empty() ? "/" : std::string_view(url->encoded_target());
}

}  // namespace

// The headers are read in one pass, because looking each one up would add a tenth to the
// instructions that serve a cached page.
std::optional<Response> fill_request(const Parser& parser, Request& request) {
  using beast::http::field;

  const Parser::value_type& parsed = parser.get();
  request.method = parsed.method_string();
  request.target = parsed.target();
  request.body = parsed.body();

  CallerHeaders& caller = request.caller = {};
  request.last_event_id = {};
  std::optional<Response> refusal;
  std::size_t headers = 0;
  for (const auto& header : parsed) {
    ++headers;
    if (headers > kMaxHeaders) {
      refusal = bad_request(fmt::format("there are more than {} headers", kMaxHeaders), 431);
    } else if (header.name() == field::authorization) {
      caller.authorization = header.value();
    } else if (header.name() == field::host && !caller.host.empty()) {
      refusal = bad_request("there is more than one Host header");
    } else if (header.name() == field::host) {
      caller.host = header.value();
    } else if (header.name() == field::origin) {
      caller.origin = header.value();
    } else if (header.name() == field::transfer_encoding) {
      refusal = check_transfer_encoding(parser, header.value());
    } else if (header.name() == field::content_encoding) {
      refusal = check_content_encoding(parser, header.value());
    } else if (beast::iequals(header.name_string(), "Sec-Fetch-Site")) {
      caller.fetch_site = header.value();
    } else if (beast::iequals(header.name_string(), "Last-Event-ID")) {
      request.last_event_id = header.value();
    }
    if (refusal) {
      return refusal;
    }
  }

  if (!request.target.starts_with('/')) {
    split_absolute_target(request);
  }
  return std::nullopt;
}

Response parse_error_response(beast::error_code error) {
  if (error == beast::http::error::body_limit) {
    return bad_request(fmt::format("the body is over {} MiB", wire::kMaxRequestBytes >> 20), 413);
  }
  if (error == beast::http::error::header_limit) {
    const std::size_t kib = kMaxHeaderBytes >> 10;
    return bad_request(fmt::format("the URL and headers are over {} KiB", kib), 431);
  }
  return bad_request("malformed HTTP request: " + error.message());
}

}  // namespace levee::api::http
