#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "live/listener.h"

namespace levee::live {

inline constexpr std::size_t kMaxStreamChannels = 1000;

// What a stream follows. The names are borrowed.
struct StreamQuery {
  // If this is empty, it follows the channels of the listener's `member`.
  std::vector<std::string_view> channels;

  // For a member's channels: only this account's, unless it is empty.
  std::string_view account;

  std::optional<Version> after;  // Absent means now.
};

// Serves StreamEvents until the listener is stopped or something fails, and gives that failure.
Task<Result<>> stream_events(Hub& hub, Listener listener, StreamQuery query, Sink& sink);

}  // namespace levee::live
