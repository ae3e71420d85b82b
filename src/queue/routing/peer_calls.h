#pragma once

#include <stop_token>
#include <string>

#include "queue/routing/batch_router.h"

namespace levee::queue {

// Checks another server's call as a client's request is checked, carries it out here, and returns
// the encoded reply. After an error nothing was done. Call it on the tiers' loop.
Task<Result<std::string>> answer_call(Tiers& tiers, BatchRouter& batch_router, std::string request,
                                      std::stop_token stop);

}  // namespace levee::queue
