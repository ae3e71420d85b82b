#include "live/relay.h"

#include "base/offload.h"
#include "base/text.h"
#include "live/inbox.h"

namespace levee::live {
namespace {

constexpr Duration kLongestPull = std::chrono::milliseconds(500);
constexpr Duration kIdleSessionKept = std::chrono::seconds(10);

v1::PullEventsResponse to_pulled(const std::vector<BatchPtr>& batches, Version watermark) {
  v1::PullEventsResponse reply;
  reply.set_watermark(number(watermark));
  for (const BatchPtr& batch : batches) {
    v1::PullEventsResponse::TopicEvents& part = *reply.add_topics();
    part.set_topic(batch->topic);
    for (const Event& event : batch->events) {
      *part.add_events() = to_peer_event(event);
    }
  }
  return reply;
}

}  // namespace

struct Relay::Session {
  explicit Session(Hub& hub) : inbox(hub, {.is_relay = true}) {}

  void detach(const v1::PullEventsRequest::Detachment& detachment) {
    const auto found = serials.find(detachment.topic());
    if (found != serials.end() && found->second <= detachment.serial()) {
      serials.erase(found);
      inbox.unsubscribe(detachment.topic());
    }
  }

  Inbox inbox;
  absl::flat_hash_map<std::string, std::int64_t> serials;
  std::int64_t pulls = 0;
  bool is_pulling = false;
  std::unique_ptr<Clock::Alarm> expiry;
};

void Relay::stop() {
  for (std::size_t index = 0; index < sessions_.size(); ++index) {
    block_on(hub_.context().loops.at(index), end_sessions());
  }
}

Task<> Relay::end_sessions() {
  sessions_[Loop::current().index()].clear();
  co_return;
}

Loop& Relay::loop_of(std::uint64_t session) {
  return hub_.context().loops.at(session % sessions_.size());
}

std::shared_ptr<Relay::Session> Relay::use_session(std::uint64_t id) {
  auto& sessions = sessions_[Loop::current().index()];
  std::shared_ptr<Session>& session = sessions[id];
  if (!session) {
    session = std::make_shared<Session>(hub_);
  }

  session->expiry =
      hub_.context().clock.set_alarm(kIdleSessionKept, [&sessions, id] { sessions.erase(id); });
  return session;
}

Result<> Relay::check_owned(std::string_view channel) const {
  if (hub_.context().network.owner_of(channel)) {
    return fail(Code::kUnavailable, "channel {} has passed to another node", quote(channel));
  }
  return {};
}

Task<Result<v1::AttachTopicResponse>> Relay::attach(const v1::AttachTopicRequest& request) {
  const std::string_view key = request.topic();
  if (Loop& loop = loop_of(request.session()); !loop.is_current()) {
    co_return co_await run_on(loop, attach(request));
  }

  LEVEE_CO_TRY(check_name("topic", key.substr(key.starts_with(kLocalUserPrefix) ? 1 : 0)));
  if (is_channel_topic(key)) {
    LEVEE_CO_TRY(check_owned(key));
  }

  const std::shared_ptr<Session> session = use_session(request.session());
  session->serials[request.topic()] = request.serial();
  LEVEE_CO_TRY(co_await session->inbox.subscribe(key));

  v1::AttachTopicResponse reply;
  reply.set_position(number(session->inbox.find(key)->topic->position.load()));
  co_return reply;
}

Task<Result<v1::PullEventsResponse>> Relay::pull(const v1::PullEventsRequest& request) {
  if (Loop& loop = loop_of(request.session()); !loop.is_current()) {
    co_return co_await run_on(loop, pull(request));
  }

  const std::shared_ptr<Session> session = use_session(request.session());
  if (session->is_pulling || request.pulls() != session->pulls) {
    co_return fail(Code::kUnavailable, "this node has lost the session");
  }
  ++session->pulls;
  for (const v1::PullEventsRequest::Detachment& detachment : request.detachments()) {
    session->detach(detachment);
  }

  Inbox& inbox = session->inbox;
  if (inbox.empty() && request.detachments().empty()) {
    const auto alarm = hub_.context().clock.set_alarm(kLongestPull, [&inbox] { inbox.wake(); });
    session->is_pulling = true;
    co_await inbox.wait();
    session->is_pulling = false;
  }
  if (inbox.take_overflow()) {
    sessions_[Loop::current().index()].erase(request.session());
    co_return fail(Code::kUnavailable, "the session has fallen too far behind");
  }

  const Version watermark = hub_.own_watermark();
  std::vector<BatchPtr> batches;
  inbox.take(batches);

  std::size_t bytes = 0;
  for (const BatchPtr& batch : batches) {
    bytes += batch->hold.bytes();
  }
  co_return co_await offload(bytes, [&] { return to_pulled(batches, watermark); });
}

Task<Result<v1::ReadEventsResponse>> Relay::read(const v1::ReadEventsRequest& request) {
  const PageRequest wanted = LEVEE_CO_TRY(to_page_request(request));
  LEVEE_CO_TRY(check_owned(wanted.channel));

  const PagePtr page = LEVEE_CO_TRY(co_await hub_.read(wanted, Requester::kPeer));
  co_return co_await offload(size_bytes(page->events), [&] { return to_peer_page(*page); });
}

}  // namespace levee::live
