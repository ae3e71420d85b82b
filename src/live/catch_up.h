#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "live/outlet.h"

namespace levee::live {

// Sends a stream the changes that its subscriptions to these channels have missed, from the store.
//
// The channels that are furthest behind are read first, and their changes are merged by version.
// So the cursor rises as it goes, and a client that is cut off doesn't start over. It rises only as
// far as `limit`, up to which the stream must lack nothing else.
//
// Gives the channels that the listener turned out to have lost. It sends nothing of those.
Task<Result<std::vector<std::string>>> catch_up(Hub& hub, const Listener& listener, Inbox& inbox,
                                                Outlet& outlet,
                                                std::vector<std::string_view> channels,
                                                Version limit);

}  // namespace levee::live
