#pragma once

#include <cstdint>
#include <string_view>

namespace levee {

// The account that a channel belongs to: the part of its name before the first slash, or "default".
std::string_view account_of(std::string_view channel);

// Stands for a Tenant within one process. Levee's own upkeep, such as a heartbeat, has kNone.
enum class TenantId : std::uint64_t { kNone = 0 };

// Whom work is done for. Each shared resource is divided equally among the tenants that want it.
// The name is borrowed.
struct Tenant {
  // The channel's account. Each channel of the account "default" is a tenant by itself.
  static Tenant of_channel(std::string_view channel);
  static Tenant of_account(std::string_view account) { return {"account", account}; }

  // For work that belongs to no one account, such as leases or a migration.
  static Tenant of_operation(std::string_view operation) { return {"operation", operation}; }

  TenantId id() const;

  bool operator==(const Tenant&) const = default;

  std::string_view kind;
  std::string_view name;
};

// The tenant that the calling thread is working for.
TenantId current_tenant();

// Sets the current tenant until it is destroyed. It is for schedulers, and must not live across a
// `co_await`: a task changes its tenant with `continue_as`.
class TenantScope {
 public:
  explicit TenantScope(TenantId tenant);
  TenantScope(const TenantScope&) = delete;
  ~TenantScope();

 private:
  const TenantId outer_;
};

}  // namespace levee
