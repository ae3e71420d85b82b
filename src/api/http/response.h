#pragma once

#include <string>
#include <string_view>

#include "api/call.h"

namespace levee::api::http {

struct Response {
  int status = 200;
  std::string_view content_type = "application/json";
  Reply body;
  std::string headers;  // Any further headers, each with its line end.
};

// A page that anyone may GET, because it never changes and holds none of the server's data.
struct PublicPage {
  std::string path;
  Response response;
};

// The error as JSON, with the status that its code has unless another is given.
Response error_response(const Error& error);
Response error_response(const Error& error, int status);

}  // namespace levee::api::http
