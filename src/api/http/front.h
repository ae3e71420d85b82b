#pragma once

#include <memory>

#include "api/front.h"

namespace levee::api::http {

// HTTP/1.1 with keep-alive. Connections are dealt out to the loops in turn.
Result<std::unique_ptr<Front>> start_front(const Address& address, const Front::Context& context);

}  // namespace levee::api::http
