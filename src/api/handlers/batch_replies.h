#pragma once

#include "levee/v1/messages.pb.h"

// A gRPC client refuses a reply over 4 MiB unless it is told otherwise, and then reports
// RESOURCE_EXHAUSTED, which says that nothing was written. Reads and leases are cut short below
// that size, but a batch needs an entry for each item, so its entries are made smaller.
namespace levee::api {

// A reply that already fits is left unchanged. Every entry keeps its ID, or its error's code.
void fit_for_grpc(v1::SendMessagesResponse& response);
void fit_for_grpc(v1::ImportMessagesResponse& response);

}  // namespace levee::api
