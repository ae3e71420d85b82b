#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "messages/service.h"

namespace levee::erasure {

// Up to `limit` of the channels that a rule of this scope may concern, from after `after`, which is
// empty at the start. Fewer means that there are no more. The arguments must outlive the call.
Task<Result<std::vector<std::string>>> channels_in_scope(messages::Service& messages,
                                                         const messages::RetentionScope& scope,
                                                         std::string_view after, std::size_t limit);

}  // namespace levee::erasure
