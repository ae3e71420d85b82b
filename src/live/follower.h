#pragma once

#include <string_view>

#include "live/listener.h"

// A client of one channel's change feed. Its cursor is a position in that channel, so no change
// comes twice. Each reply is a v1::ListChangesResponse.
namespace levee::live {

// Waits up to `wait` for a change, or until a stop.
Task<Result<Frame>> poll_changes(Hub& hub, Listener listener, std::string_view channel,
                                 messages::FeedQuery query, Duration wait);

// Replies at once, and then whenever there are changes. It ends only with a failure.
Task<Result<>> watch_changes(Hub& hub, Listener listener, std::string_view channel,
                             messages::FeedQuery query, Sink& sink);

}  // namespace levee::live
