#include "api/handlers/live_handlers.h"

#include "base/either_stop.h"
#include "base/text.h"
#include "live/event_stream.h"
#include "live/follower.h"
#include "wire/json_reader.h"
#include "wire/message_requests.h"

namespace levee::api {
namespace {

constexpr std::size_t kMaxSignalBytes = 16 << 10;

// A call that lasts: it is stopped with its frontend, and when its token expires or is revoked.
class LastingCall {
 public:
  LastingCall(const Call& call, Clock& clock)
      : call_(call),
        clock_(clock),
        invalid_(expired_.get_token(), call.principal.revoked),
        stop_(invalid_.token(), call.stop) {
    watch_expiry();
  }

  live::Listener listener() const {
    return {call_.encoding == Encoding::kJson ? live::Format::kJson : live::Format::kProtobuf,
            call_.principal.user, stop_.token()};
  }

  // The token's error, if it has one, takes the place of the result.
  template <class T>
  Result<T> outcome(Result<T> result) const {
    LEVEE_TRY(call_.principal.check_valid(clock_.now()));
    return result;
  }

 private:
  // An alarm doesn't follow the time of day, so this looks at that again from time to time.
  void watch_expiry() {
    constexpr Duration kLongestAlarm = std::chrono::minutes(1);
    if (!call_.principal.expires_at) {
      return;
    }

    const Duration left = *call_.principal.expires_at - clock_.now();
    if (left <= Duration(0)) {
      expired_.request_stop();
    } else {
      alarm_ = clock_.set_alarm(std::min(left, kLongestAlarm), [this] { watch_expiry(); });
    }
  }

  const Call& call_;
  Clock& clock_;
  std::stop_source expired_;
  const EitherStop invalid_;
  const EitherStop stop_;
  std::unique_ptr<Clock::Alarm> alarm_;
};

// The result points into the request.
Result<live::StreamQuery> to_stream_query(const v1::StreamEventsRequest& request) {
  if (request.channel().empty() != request.has_user()) {
    return invalid("give either channel, which may be repeated, or user");
  }
  if (request.has_account() && !request.has_user()) {
    return invalid("account needs user");
  }
  if (std::cmp_greater(request.channel_size(), live::kMaxStreamChannels)) {
    return invalid("a stream can have up to {} channels, got {}", live::kMaxStreamChannels,
                   request.channel_size());
  }

  live::StreamQuery query{.account = request.account()};
  query.channels.reserve(request.channel_size());
  for (const std::string& channel : request.channel()) {
    LEVEE_TRY(check_name("channel", channel));
    query.channels.push_back(channel);
  }
  if (request.has_user()) {
    LEVEE_TRY(check_name("user", request.user()));
  }
  if (request.has_account()) {
    LEVEE_TRY(wire::check_channel_account(request.account()));
  }
  if (request.has_after()) {
    query.after = LEVEE_TRY(messages::Cursor::parse("after", request.after())).after();
  }
  return query;
}

}  // namespace

LiveHandlers::LiveHandlers(Dispatcher& dispatcher, live::Hub& hub, live::Relay& relay)
    : hub_(hub), relay_(relay), cursors_(hub.context().messages, hub.context().clock) {
  dispatcher.add(*this, &LiveHandlers::stream_events);
  dispatcher.add(*this, &LiveHandlers::send_signal);
  dispatcher.add(*this, &LiveHandlers::list_changes);
  dispatcher.add(*this, &LiveHandlers::watch_changes);
  dispatcher.add(*this, &LiveHandlers::attach);
  dispatcher.add(*this, &LiveHandlers::pull);
  dispatcher.add(*this, &LiveHandlers::read);
}

Task<Result<>> LiveHandlers::stream_events(const v1::StreamEventsRequest& request, const Call& call,
                                           Stream& stream) {
  live::StreamQuery query = LEVEE_CO_TRY(to_stream_query(request));
  const LastingCall lasting(call, hub_.context().clock);

  live::Listener listener = lasting.listener();
  if (request.has_user()) {
    listener.member = request.user();
  }
  if (!call.principal.account.empty()) {
    query.account = call.principal.account;
  }
  co_return lasting.outcome(
      co_await live::stream_events(hub_, std::move(listener), std::move(query), stream));
}

Task<Result<v1::SendSignalResponse>> LiveHandlers::send_signal(const v1::SendSignalRequest& request,
                                                               const Call& /*call*/) {
  LEVEE_CO_TRY(check_name("author_id", request.author_id()));
  LEVEE_CO_TRY(check_byte_count("payload", request.payload().size(), kMaxSignalBytes));

  std::string payload;
  if (request.has_payload()) {
    payload = LEVEE_CO_TRY(wire::checked_json("payload", request.payload()));
  }
  hub_.signal(request.channel_id(), live::signal_event(request.author_id(), payload));
  co_return v1::SendSignalResponse();
}

Task<Result<Reply>> LiveHandlers::list_changes(const v1::ListChangesRequest& request,
                                               const Call& call) {
  const Duration wait = LEVEE_CO_TRY(wire::to_feed_wait(request));
  const messages::FeedQuery query = LEVEE_CO_TRY(wire::to_feed_query(request));
  LEVEE_CO_TRY(co_await cursors_.for_read(request.channel_id(), "after", request.after()));

  const LastingCall lasting(call, hub_.context().clock);
  co_return lasting.outcome(
      co_await live::poll_changes(hub_, lasting.listener(), request.channel_id(), query, wait));
}

Task<Result<>> LiveHandlers::watch_changes(const v1::WatchChangesRequest& request, const Call& call,
                                           Stream& stream) {
  const messages::FeedQuery query = LEVEE_CO_TRY(wire::to_feed_query(request));
  LEVEE_CO_TRY(co_await cursors_.for_read(request.channel_id(), "after", request.after()));

  const LastingCall lasting(call, hub_.context().clock);
  co_return lasting.outcome(
      co_await live::watch_changes(hub_, lasting.listener(), request.channel_id(), query, stream));
}

Task<Result<v1::AttachTopicResponse>> LiveHandlers::attach(const v1::AttachTopicRequest& request,
                                                           const Call& /*call*/) {
  return relay_.attach(request);
}

Task<Result<v1::PullEventsResponse>> LiveHandlers::pull(const v1::PullEventsRequest& request,
                                                        const Call& /*call*/) {
  return relay_.pull(request);
}

Task<Result<v1::ReadEventsResponse>> LiveHandlers::read(const v1::ReadEventsRequest& request,
                                                        const Call& /*call*/) {
  return relay_.read(request);
}

}  // namespace levee::api
