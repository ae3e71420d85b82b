#pragma once

#include <cstddef>

#include "api/dispatcher.h"
#include "base/tenant.h"

namespace levee::api {

// The tenant that a request is for. The result points into the arguments. Requests that belong to
// no single tenant, such as leases and mixed batches, count as one tenant for each operation.
Tenant tenant_of(const Operation& operation, const wire::Proto& request,
                 const Principal& principal);

// A request up to this size is decoded as soon as it has arrived, without waiting for a turn.
inline constexpr std::size_t kSmallRequestBytes = 16 << 10;

// Who pays for receiving and decoding a larger request, which hasn't yet named its tenant. Requests
// of about one size share a tenant, so that none waits behind much larger ones.
TenantId tenant_of_upload(std::size_t bytes);

}  // namespace levee::api
