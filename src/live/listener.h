#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "live/hub.h"

// What the two kinds of listener, EventStream and Follower, have in common.
namespace levee::live {

struct Listener {
  Format format = Format::kProtobuf;

  // If this isn't empty, the listener gets a channel only while this user is a member of it.
  std::string member;

  std::stop_token stop;
};

// Reads a page, and then makes sure that the listener may still have it: a read doesn't pass
// through the topic, where a removal would have come first. Gives null if it may not.
Task<Result<PagePtr>> read_for(Hub& hub, const Listener& listener, std::string_view channel,
                               messages::FeedQuery query);

// Whether the listener may have the channel now.
Task<Result<bool>> is_allowed(Hub& hub, const Listener& listener, std::string_view channel);

Failure not_a_member(const Listener& listener, std::string_view channel);

// For a listener that has been stopped, or whose client has gone.
Failure stream_ended();

}  // namespace levee::live
