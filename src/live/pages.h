#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "live/context.h"
#include "live/event.h"

namespace levee::live {

// A part of a channel's change feed, encoded. The fields are those of messages::Feed.
struct Page {
  std::vector<Event> events;
  Version cursor{};
  bool caught_up = false;
  bool resync = false;
};

using PagePtr = std::shared_ptr<const Page>;

struct PageRequest {
  std::string_view channel;
  messages::FeedQuery query;
  Formats formats;
};

// Reads from the node `owner`, or from this one if that is absent.
Task<Result<Page>> read_page(const Context& context, std::optional<int> owner, PageRequest request,
                             std::stop_token stop);

// The same read, as its callee sees it. The result points into the argument.
Result<PageRequest> to_page_request(const v1::ReadEventsRequest& request);
v1::ReadEventsResponse to_peer_page(const Page& page);

}  // namespace levee::live
