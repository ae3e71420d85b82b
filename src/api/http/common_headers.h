#pragma once

#include <string_view>

#include <fmt/format.h>

#include "api/access/origins.h"
#include "api/http/response.h"
#include "base/time.h"

namespace levee::api::http {

// Appends the headers that every response has, each with its line end: Date, and those of CORS.
// `origin` is the request's Origin header, which may be empty.
void append_common_headers(fmt::memory_buffer& head, Time now, const AllowedOrigins& allowed,
                           std::string_view origin);

// The answer to a CORS preflight, by which a browser asks whether a page may send its request. It
// is the same for every path, so that the page gets to read the error of a wrong one.
Response preflight_response(const AllowedOrigins& allowed, std::string_view origin);

}  // namespace levee::api::http
