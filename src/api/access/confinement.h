#pragma once

#include "api/dispatcher.h"
#include "api/principal.h"

namespace levee::api {

// Holds a request to the principal's account and user: it gives those to the fields that name
// none, and fails with kPermissionDenied if any field names another. So the request can be
// forwarded without its principal. The error repeats no name from the request.
//
// It reads no store, and so leaves an end user's memberships to the dispatcher.
Result<> confine(const Principal& principal, const Operation& operation, wire::Proto& request);

// Refuses a confined principal something that belongs to the whole server.
Result<> check_unconfined(const Principal& principal, std::string_view what);

}  // namespace levee::api
