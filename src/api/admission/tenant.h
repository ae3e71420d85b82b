#pragma once

#include <string_view>

#include "api/dispatcher.h"

namespace levee::api {

// The channel, account, server or operation whose quota a request counts against.
struct Tenant {
  static constexpr std::string_view kChannel = "channel";
  static constexpr std::string_view kAccount = "account";
  static constexpr std::string_view kServer = "server";
  static constexpr std::string_view kOperation = "operation";

  std::string_view kind;
  std::string_view name;

  bool operator==(const Tenant&) const = default;
};

// The result points into the arguments. Requests that belong to no single tenant, such as leases
// and mixed batches, count as one tenant for each operation.
Tenant tenant_of(const Operation& operation, const wire::Proto& request);

}  // namespace levee::api
