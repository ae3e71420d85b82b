#include "api/access/authorizer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "api/access/confinement.h"
#include "base/text.h"
#include "client/credentials.h"
#include "wire/message_jobs.h"

namespace levee::api {
namespace {

bool equals_ignoring_case(std::string_view one, std::string_view other) {
  return absl::EqualsIgnoreCase({one.data(), one.size()}, {other.data(), other.size()});
}

// A browser never looks up a host that is in brackets, or is all digits and dots.
bool is_ip_address(std::string_view name) {
  const auto is_numeric = [](char each) { return each == '.' || absl::ascii_isdigit(each); };
  return name.starts_with('[') || std::ranges::all_of(name, is_numeric);
}

// A browser sends Origin with every request that could write. Only Sec-Fetch-Site reveals the
// other cross-origin requests, such as the GET of an image.
Result<> check_same_origin(const CallerHeaders& caller) {
  constexpr std::string_view kAfterScheme = "://";
  const std::size_t scheme_end = caller.origin.find(kAfterScheme);
  const bool is_own_origin =
      scheme_end != std::string_view::npos &&
      equals_ignoring_case(caller.origin.substr(scheme_end + kAfterScheme.size()), caller.host);

  if ((!caller.origin.empty() && !is_own_origin) || caller.fetch_site.ends_with("-site")) {
    return fail(Code::kPermissionDenied,
                "a web page from another origin may not use a server that has no tokens, unless "
                "--allow-origin names it");
  }
  return {};
}

Result<> check_scope(const Caller& caller, v1::Scope needed) {
  if (!caller.scopes.allows(needed)) {
    return fail(Code::kPermissionDenied, "the token lacks the scope '{}'", scope_name(needed));
  }
  return {};
}

}  // namespace

Authorizer::Authorizer(Keyring keyring, std::vector<std::string> host_names, AllowedOrigins origins,
                       const Clock& clock)
    : needs_token_(!keyring.empty()),
      keyring_(std::move(keyring)),
      host_names_(std::move(host_names)),
      origins_(std::move(origins)),
      clock_(clock) {
  host_names_.emplace_back("localhost");
}

Result<Caller> Authorizer::authorize(const CallerHeaders& caller, v1::Scope needed) const {
  if (needs_token_) {
    Caller known = LEVEE_TRY(authenticate(caller));
    LEVEE_TRY(check_scope(known, needed));
    return known;
  }

  LEVEE_TRY(check_host(caller.host));
  if (!origins_.allows(caller.origin)) {
    LEVEE_TRY(check_same_origin(caller));
  }

  Caller anyone;
  anyone.scopes.add(v1::SCOPE_ADMIN);
  return anyone;
}

void Authorizer::reload(Keyring keyring) {
  const std::shared_ptr<const Keyring> old = keyring_.get();
  std::vector<std::stop_source> gone = keyring.tokens.succeed(old->tokens);
  std::ranges::move(keyring.signing_keys.succeed(old->signing_keys), std::back_inserter(gone));

  keyring_.set(std::move(keyring));
  for (std::stop_source& revoked : gone) {
    revoked.request_stop();
  }
}

Result<Caller> Authorizer::authenticate(const CallerHeaders& caller) const {
  const std::shared_ptr<const Keyring> keyring = keyring_.get();

  // A URL ends up in the logs of proxies, so it may hold only a token that expires.
  if (caller.authorization.empty() && !caller.url_token.empty()) {
    if (!client::looks_signed(caller.url_token)) {
      return fail(Code::kUnauthenticated, "only a signed token may be given in a URL");
    }
    return keyring->signing_keys.verify(caller.url_token, clock_.now());
  }

  constexpr std::string_view kScheme = "Bearer ";
  if (!equals_ignoring_case(caller.authorization.substr(0, kScheme.size()), kScheme)) {
    return fail(Code::kUnauthenticated,
                "this server needs a token: send 'Authorization: Bearer TOKEN', or give a command "
                "LEVEE_TOKEN");
  }

  const std::string_view token = caller.authorization.substr(kScheme.size());
  if (std::optional<Caller> known = keyring->tokens.find(token)) {
    return std::move(*known);
  }
  return keyring->signing_keys.verify(token, clock_.now());
}

// Guards against DNS rebinding: a page can point its own DNS name at this server, and then counts
// as the same origin. It can't do that with an IP address.
Result<> Authorizer::check_host(std::string_view host) const {
  const std::string_view name = host.substr(0, host.find(':'));
  const auto is_named = [name](const std::string& known) {
    return equals_ignoring_case(known, name);
  };

  if (host.empty() || is_ip_address(name) || std::ranges::any_of(host_names_, is_named)) {
    return {};
  }
  return fail(Code::kPermissionDenied,
              "a server without tokens doesn't answer to the Host {}: use its IP address, or start "
              "it with --allow-host",
              quote(host));
}

Result<> authorize_contents(const Caller& caller, const Operation& operation,
                            wire::Proto& request) {
  if (caller.principal.is_confined()) {
    LEVEE_TRY(confine(caller.principal, operation, request));
  }
  if (!caller.scopes.allows(v1::SCOPE_ENQUEUE) && wire::count_attached_jobs(request) > 0) {
    return check_scope(caller, v1::SCOPE_ENQUEUE);
  }
  return {};
}

}  // namespace levee::api
