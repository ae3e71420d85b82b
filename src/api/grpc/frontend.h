#pragma once

#include <memory>

#include "api/frontend/frontend.h"

namespace levee::api::rpc {

// Sets what gRPC reads from the environment alone. Call it before the process starts a thread.
void prepare_library();

// gRPC, with the standard health and reflection services. A connection stays on one loop, and its
// calls go to other loops when that one falls behind.
Result<std::unique_ptr<Frontend>> start_frontend(const Frontend::ListenOptions& options,
                                                 const Frontend::Context& context);

}  // namespace levee::api::rpc
