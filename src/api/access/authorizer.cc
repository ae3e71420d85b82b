#include "api/access/authorizer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "base/text.h"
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

}  // namespace

Authorizer::Authorizer(Tokens tokens, std::vector<std::string> host_names, AllowedOrigins origins)
    : tokens_(std::move(tokens)), host_names_(std::move(host_names)), origins_(std::move(origins)) {
  host_names_.emplace_back("localhost");
}

Result<> Authorizer::authorize(const CallerHeaders& caller, v1::Scope needed) const {
  if (!tokens_.empty()) {
    return check_bearer(caller.authorization, needed);
  }
  LEVEE_TRY(check_host(caller.host));
  return origins_.allows(caller.origin) ? Result<>() : check_same_origin(caller);
}

Result<> Authorizer::authorize_contents(const CallerHeaders& caller,
                                        const wire::Proto& request) const {
  if (tokens_.empty() || wire::count_message_jobs(request) == 0) {
    return {};
  }
  return check_bearer(caller.authorization, v1::SCOPE_ENQUEUE);
}

Result<> Authorizer::check_bearer(std::string_view authorization, v1::Scope needed) const {
  constexpr std::string_view kScheme = "Bearer ";
  if (!equals_ignoring_case(authorization.substr(0, kScheme.size()), kScheme)) {
    return fail(Code::kUnauthenticated,
                "this server needs a token: send 'Authorization: Bearer TOKEN', or give a command "
                "LEVEE_TOKEN");
  }

  const std::optional<ScopeSet> scopes = tokens_.scopes_of(authorization.substr(kScheme.size()));
  if (!scopes) {
    return fail(Code::kUnauthenticated, "the token is not one of this server's");
  }
  if (!scopes->allows(needed)) {
    return fail(Code::kPermissionDenied, "the token lacks the scope '{}'", scope_name(needed));
  }
  return {};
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

}  // namespace levee::api
