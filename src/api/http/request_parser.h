#pragma once

#include <cstddef>
#include <optional>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "api/http/response.h"
#include "api/http/router.h"

// Between Beast's HTTP parser and the router's Request and Response.
namespace levee::api::http {

using Parser = boost::beast::http::request_parser<boost::beast::http::string_body>;

inline constexpr std::size_t kMaxHeaderBytes = 32 << 10;

// Points `request` into `parser`, which must have read the headers. Returns the refusal, if they
// call for one. The connection must then be closed, because the body's end may be unknown.
std::optional<Response> fill_request(const Parser& parser, Request& request);

Response parse_error_response(boost::beast::error_code error);

}  // namespace levee::api::http
