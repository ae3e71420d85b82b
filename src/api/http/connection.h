#pragma once

#include <stop_token>

#include "api/http/connection_slots.h"
#include "api/http/router.h"
#include "api/http/transport.h"

namespace levee::api::http {

// What a frontend's connections share. It must outlive them.
struct ConnectionContext {
  const Reloadable<TlsIdentity>* tls;  // Null for plain text.
  const Router& router;
  const AllowedOrigins& origins;
  ConnectionSlots& slots;
  TransferBudget& transfers;
  Clock& clock;
};

// Answers one client's requests, in turn, on the socket's loop. Ends when the client leaves or
// stalls, or after a stop, once the request in progress has its answer.
Task<> serve_connection(Socket socket, const ConnectionContext& context, std::stop_token stop);

}  // namespace levee::api::http
