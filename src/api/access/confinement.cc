#include "api/access/confinement.h"

#include "base/text.h"
#include "queue/job.h"
#include "wire/message_jobs.h"

namespace levee::api {
namespace {

bool names_anything(const NamedFields& names, const wire::Proto& request) {
  const auto is_empty = [](std::string_view name) { return name.empty(); };
  return !names.all_of(request, v1::NAMES_ACCOUNT, is_empty) ||
         !names.all_of(request, v1::NAMES_CHANNEL, is_empty) ||
         !names.all_of(request, v1::NAMES_USER, is_empty);
}

Result<> confine_to_account(const Principal& principal, const Operation& operation,
                            wire::Proto& request) {
  const NamedFields& names = operation.names;
  const std::string& account = principal.account;

  if (!names.has(v1::NAMES_ACCOUNT) && !names.has(v1::NAMES_CHANNEL) &&
      !names.has(v1::NAMES_LEASE)) {
    return check_unconfined(principal, operation.method.name());
  }
  if (operation.options.needs_a_name() && !names_anything(names, request)) {
    return invalid("{} must name a user, a channel or an account", operation.method.name());
  }
  names.set_default(request, v1::NAMES_ACCOUNT, account);

  const auto is_own_account = [&](std::string_view name) { return name == account; };
  const auto is_own_channel = [&](std::string_view name) { return principal.covers_channel(name); };
  const auto is_own_lease = [&](std::string_view text) {
    const Result<queue::LeaseToken> lease = queue::LeaseToken::parse(text);
    return lease && lease->job.account == account;
  };

  if (!names.all_of(request, v1::NAMES_ACCOUNT, is_own_account) ||
      !names.all_of(request, v1::NAMES_CHANNEL, is_own_channel) ||
      !names.all_of(request, v1::NAMES_LEASE, is_own_lease)) {
    return fail(Code::kPermissionDenied,
                "the token is only for the channels and jobs of account {}", quote(account));
  }
  return {};
}

Result<> confine_to_user(const std::string& user, const Operation& operation,
                         wire::Proto& request) {
  if (!operation.options.end_users()) {
    return fail(Code::kPermissionDenied, "an end user's token doesn't allow {}",
                operation.method.name());
  }
  if (wire::count_attached_jobs(request) > 0) {
    return fail(Code::kPermissionDenied, "an end user's token doesn't allow jobs");
  }

  operation.names.set_default(request, v1::NAMES_USER, user);
  if (!operation.names.all_of(request, v1::NAMES_USER,
                              [&user](std::string_view name) { return name == user; })) {
    return fail(Code::kPermissionDenied, "the token can act only as user {}", quote(user));
  }
  return {};
}

}  // namespace

Result<> confine(const Principal& principal, const Operation& operation, wire::Proto& request) {
  if (principal.is_end_user()) {
    LEVEE_TRY(confine_to_user(principal.user, operation, request));
  }
  if (!principal.account.empty()) {
    LEVEE_TRY(confine_to_account(principal, operation, request));
  }
  return {};
}

Result<> check_unconfined(const Principal& principal, std::string_view what) {
  if (principal.is_confined()) {
    return fail(Code::kPermissionDenied,
                "{} is about the whole server, and the token is for one account or user", what);
  }
  return {};
}

}  // namespace levee::api
