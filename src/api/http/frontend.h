#pragma once

#include <memory>
#include <vector>

#include "api/frontend/frontend.h"
#include "api/http/response.h"

namespace levee::api::http {

// HTTP/1.1 with keep-alive. Connections are assigned to the loops round robin.
Result<std::unique_ptr<Frontend>> start_frontend(const Frontend::ListenOptions& options,
                                                 const Frontend::Context& context,
                                                 std::vector<PublicPage> pages);

}  // namespace levee::api::http
