#include "api/admission/tenant.h"

#include <bit>
#include <optional>

#include "base/text.h"
#include "levee/v1/shards.pb.h"
#include "queue/job.h"

namespace levee::api {
namespace {

// The name hasn't been checked yet, so it could be of any length.
std::string_view bounded(std::string_view name) {
  return name.substr(0, kMaxNameBytes);
}

// The tenant that all the request's names of one kind belong to, if there is one.
std::optional<Tenant> common_tenant(const NamedFields& names, const wire::Proto& request,
                                    v1::Names kind) {
  std::optional<Tenant> common;
  const bool is_common = names.all_of(request, kind, [&](std::string_view name) {
    const Tenant tenant = kind == v1::NAMES_CHANNEL ? Tenant::of_channel(bounded(name))
                          : name.empty()            ? Tenant::of_account(queue::kDefaultName)
                                                    : Tenant::of_account(bounded(name));
    return std::exchange(common, tenant).value_or(tenant) == tenant;
  });
  return is_common ? common : std::nullopt;
}

std::optional<Tenant> tenant_named_by(const NamedFields& names, const wire::Proto& request) {
  if (names.has(v1::NAMES_LEASE)) {
    return std::nullopt;
  }
  if (names.first(request, v1::NAMES_CHANNEL)) {
    return common_tenant(names, request, v1::NAMES_CHANNEL);
  }

  // Unrelated channels share the account "default", so a user's sidebar counts against an account
  // only if that is another one.
  const std::optional<Tenant> account = common_tenant(names, request, v1::NAMES_ACCOUNT);
  const std::string_view user = names.first(request, v1::NAMES_USER).value_or("");
  if (!user.empty() && (!account || account->name == queue::kDefaultName)) {
    return Tenant{"user", bounded(user)};
  }
  return account;
}

}  // namespace

Tenant tenant_of(const Operation& operation, const wire::Proto& request,
                 const Principal& principal) {
  if (operation.is_peer_call) {
    return {"server", bounded(static_cast<const v1::CallPeerRequest&>(request).caller())};
  }

  // Such a user can name any tenant's channel, and their membership hasn't been checked yet.
  const bool has_own_account =
      !principal.account.empty() && principal.account != queue::kDefaultName;
  if (principal.is_end_user() && !has_own_account) {
    return {"user", principal.user};
  }
  if (has_own_account) {
    return Tenant::of_account(principal.account);
  }

  if (operation.channel_field != nullptr) {
    return Tenant::of_channel(bounded(operation.channel_of(request)));
  }
  return tenant_named_by(operation.names, request)
      .value_or(Tenant::of_operation(operation.method.name()));
}

TenantId tenant_of_upload(std::size_t bytes) {
  const char size_class = static_cast<char>(std::bit_width(bytes));
  return Tenant{"upload", {&size_class, 1}}.id();
}

}  // namespace levee::api
