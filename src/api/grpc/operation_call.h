#pragma once

#include <stop_token>

#include "api/access/authorizer.h"
#include "api/admission/admission_control.h"
#include "api/dispatcher.h"
#include "api/grpc/connection_tracker.h"
#include "api/grpc/server_call.h"

namespace levee::api::rpc {

// What the calls of one frontend share. All of it must outlive them.
struct CallContext {
  const Authorizer& authorizer;
  AdmissionControl& admission;
  ConnectionTracker& connections;
  Dispatcher& dispatcher;
  std::stop_token stopping;
};

// Checks the token, reads the request, has the dispatcher answer it, and finishes the call.
Task<> serve_operation(const CallContext& context, const Operation& operation,
                       ServerCall& server_call);

}  // namespace levee::api::rpc
