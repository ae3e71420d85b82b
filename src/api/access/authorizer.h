#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/access/origins.h"
#include "api/access/signing_keys.h"
#include "api/access/tokens.h"
#include "api/dispatcher.h"
#include "base/reloadable.h"
#include "wire/schema.h"

namespace levee::api {

// The headers that identify the caller. A header that is absent is empty.
struct CallerHeaders {
  std::string_view authorization;
  std::string_view host;
  std::string_view origin;
  std::string_view fetch_site;  // A browser's Sec-Fetch-Site.

  // The URL's `token`, if the operation takes one. It counts only without an Authorization header.
  std::string_view url_token;
};

// All that a server checks bearer tokens against.
struct Keyring {
  bool empty() const { return tokens.empty() && signing_keys.empty(); }

  Tokens tokens;
  SigningKeys signing_keys;
};

// Decides whether a caller may make a request. Both frontends ask it before they decode the
// request, and again afterwards. Thread-safe.
//
// If the server has tokens or keys, the caller's token decides. Otherwise anyone who can connect
// may do anything, except a web page from another origin, which could reach loopback through its
// visitor's browser. Such a page is let in only if its origin is allowed.
class Authorizer {
 public:
  // `host_names` are this server's DNS names, in addition to localhost.
  Authorizer(Keyring keyring, std::vector<std::string> host_names, AllowedOrigins origins,
             const Clock& clock);

  const AllowedOrigins& origins() const { return origins_; }

  Result<Caller> authorize(const CallerHeaders& caller, v1::Scope needed) const;

  // Replaces the keyring with another that isn't empty, and revokes the principals that rested on
  // what is gone. Call it from one thread only.
  void reload(Keyring keyring);

 private:
  Result<Caller> authenticate(const CallerHeaders& caller) const;
  Result<> check_host(std::string_view host) const;

  const bool needs_token_;
  Reloadable<Keyring> keyring_;
  std::vector<std::string> host_names_;
  AllowedOrigins origins_;
  const Clock& clock_;
};

// For what a decoded request needs beyond its operation's scope: `enqueue`, if it has jobs, and to
// stay within the caller's account and user. See `confine`, which may fill in some of its fields.
Result<> authorize_contents(const Caller& caller, const Operation& operation, wire::Proto& request);

}  // namespace levee::api
