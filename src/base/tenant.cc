#include "base/tenant.h"

#include <utility>

#include <absl/hash/hash.h>

namespace levee {
namespace {

constexpr std::string_view kDefaultAccount = "default";

thread_local TenantId running_tenant = TenantId::kNone;

}  // namespace

std::string_view account_of(std::string_view channel) {
  const std::size_t slash = channel.find('/');
  return slash == std::string_view::npos || slash == 0 ? kDefaultAccount : channel.substr(0, slash);
}

Tenant Tenant::of_channel(std::string_view channel) {
  const std::string_view account = account_of(channel);
  return account == kDefaultAccount ? Tenant{"channel", channel} : of_account(account);
}

// The hash is seeded for each process, and its lowest bit is set so that it is never kNone.
TenantId Tenant::id() const {
  return TenantId{absl::HashOf(kind, name) | 1U};
}

TenantId current_tenant() {
  return running_tenant;
}

TenantScope::TenantScope(TenantId tenant) : outer_(std::exchange(running_tenant, tenant)) {}

TenantScope::~TenantScope() {
  running_tenant = outer_;
}

}  // namespace levee
