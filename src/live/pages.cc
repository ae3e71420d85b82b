#include "live/pages.h"

#include "base/offload.h"
#include "base/text.h"

namespace levee::live {
namespace {

Task<Result<Page>> read_own_page(messages::Service& service, PageRequest request,
                                 std::stop_token stop) {
  messages::Feed feed =
      LEVEE_CO_TRY(co_await service.changes(request.channel, request.query, stop));

  std::size_t bytes = 0;
  for (const messages::Change& change : feed.changes) {
    bytes += change.message.size_bytes();
  }

  Page page{.cursor = feed.cursor, .caught_up = feed.caught_up, .resync = feed.resync};
  page.events.reserve(feed.changes.size());
  co_await offload(bytes, [&] {
    for (messages::Change& change : feed.changes) {
      page.events.push_back(change_event(request.channel, std::move(change), request.formats));
    }
  });
  co_return page;
}

Task<Result<Page>> read_peer_page(Network& network, int owner, PageRequest request,
                                  std::stop_token stop) {
  v1::ReadEventsRequest call;
  call.set_topic(std::string(request.channel));
  if (request.query.after) {
    call.set_after(number(request.query.after->after()));
  }
  call.set_limit(static_cast<int>(request.query.limit));
  call.set_max_bytes(static_cast<int>(request.query.max_bytes));
  call.set_updates(request.query.with_updates);
  call.set_json(request.formats.json);
  call.set_protobuf(request.formats.protobuf);

  auto reply = LEVEE_CO_TRY(co_await network.call<v1::ReadEventsResponse>(owner, call, stop));
  Page page{
      .cursor = Version{reply.cursor()}, .caught_up = reply.caught_up(), .resync = reply.resync()};
  page.events.reserve(reply.events_size());
  for (v1::EncodedEvent& event : *reply.mutable_events()) {
    page.events.push_back(from_peer_event(std::move(event)));
  }
  co_return page;
}

}  // namespace

Task<Result<Page>> read_page(const Context& context, std::optional<int> owner, PageRequest request,
                             std::stop_token stop) {
  return owner ? read_peer_page(context.network, *owner, request, std::move(stop))
               : read_own_page(context.messages, request, std::move(stop));
}

Result<PageRequest> to_page_request(const v1::ReadEventsRequest& request) {
  LEVEE_TRY(check_name("topic", request.topic()));
  LEVEE_TRY(check_range("limit", request.limit(), 1, messages::kMaxFeedLimit));
  LEVEE_TRY(check_range("max_bytes", request.max_bytes(), 1, messages::kMaxReplyBytes));

  messages::FeedQuery query{.limit = static_cast<std::size_t>(request.limit()),
                            .with_updates = request.updates(),
                            .max_bytes = static_cast<std::size_t>(request.max_bytes())};
  if (request.has_after()) {
    query.after = messages::Cursor::at(Version{request.after()});
  }
  return PageRequest{request.topic(), query, {request.json(), request.protobuf()}};
}

v1::ReadEventsResponse to_peer_page(const Page& page) {
  v1::ReadEventsResponse reply;
  for (const Event& event : page.events) {
    *reply.add_events() = to_peer_event(event);
  }
  reply.set_cursor(number(page.cursor));
  reply.set_caught_up(page.caught_up);
  reply.set_resync(page.resync);
  return reply;
}

}  // namespace levee::live
