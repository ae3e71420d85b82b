#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/access/origins.h"
#include "api/access/tokens.h"
#include "wire/schema.h"

namespace levee::api {

// The headers that identify the caller. A header that is absent is empty.
struct CallerHeaders {
  std::string_view authorization;
  std::string_view host;
  std::string_view origin;
  std::string_view fetch_site;  // A browser's Sec-Fetch-Site.
};

// Decides whether a caller may make a request. Both frontends ask it before they decode the
// request, and again afterwards. Thread-safe.
//
// If the server has tokens, the caller's token decides. Otherwise anyone who can connect may do
// anything, except a web page from another origin, which could reach loopback through its
// visitor's browser. Such a page is let in only if its origin is allowed.
class Authorizer {
 public:
  // `host_names` are this server's DNS names, in addition to localhost.
  Authorizer(Tokens tokens, std::vector<std::string> host_names, AllowedOrigins origins);

  const AllowedOrigins& origins() const { return origins_; }

  Result<> authorize(const CallerHeaders& caller, v1::Scope needed) const;

  // For what a decoded request needs beyond its operation's scope: `enqueue`, if it has jobs.
  Result<> authorize_contents(const CallerHeaders& caller, const wire::Proto& request) const;

 private:
  Result<> check_bearer(std::string_view authorization, v1::Scope needed) const;
  Result<> check_host(std::string_view host) const;

  Tokens tokens_;
  std::vector<std::string> host_names_;
  AllowedOrigins origins_;
};

}  // namespace levee::api
