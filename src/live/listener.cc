#include "live/listener.h"

#include "base/text.h"

namespace levee::live {

Task<Result<PagePtr>> read_for(Hub& hub, const Listener& listener, std::string_view channel,
                               messages::FeedQuery query) {
  const PageRequest request{channel, query, Formats::only(listener.format)};
  PagePtr page = LEVEE_CO_TRY(co_await outlast_failover(
      hub.context(), listener.stop, [&] { return hub.read(request, Requester::kListener); }));

  if (!page->events.empty() && !LEVEE_CO_TRY(co_await is_allowed(hub, listener, channel))) {
    page = nullptr;
  }
  co_return page;
}

Task<Result<bool>> is_allowed(Hub& hub, const Listener& listener, std::string_view channel) {
  if (listener.member.empty()) {
    co_return true;
  }
  co_return co_await hub.context().messages.has_membership(listener.member, channel);
}

Failure not_a_member(const Listener& listener, std::string_view channel) {
  return fail(Code::kPermissionDenied, "user {} is not a member of channel {}",
              quote(listener.member), quote(channel));
}

Failure stream_ended() {
  return fail(Code::kUnavailable, "the stream has ended: open it again from the last cursor");
}

}  // namespace levee::live
