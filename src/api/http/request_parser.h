#pragma once

#include <cstddef>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "api/http/response.h"
#include "api/http/router.h"

// Between Beast's HTTP parser and the router's Request and Response.
namespace levee::api::http {

using Parser = boost::beast::http::request_parser<boost::beast::http::string_body>;

inline constexpr std::size_t kMaxHeaderBytes = 32 << 10;

// Points `request` into `parsed`. Returns false if there are too many headers: each takes far more
// memory than its text.
bool fill_request(const Parser::value_type& parsed, Request& request);

Response too_many_headers_response();
Response parse_error_response(boost::beast::error_code error);

}  // namespace levee::api::http
