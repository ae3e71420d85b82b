#include "live/event_stream.h"

#include <absl/container/flat_hash_set.h>

#include "base/text.h"
#include "live/catch_up.h"
#include "messages/chat/memberships.h"

namespace levee::live {
namespace {

using messages::MemberState;

constexpr std::size_t kSubscribedAtOnce = 8;

// A cursor further ahead than this is not of this store, which may have been restored.
constexpr Duration kFurthestCursorAhead = std::chrono::minutes(1);

class EventStream {
 public:
  EventStream(Hub& hub, Listener listener, StreamQuery query, Sink& sink)
      : hub_(hub),
        listener_(std::move(listener)),
        query_(std::move(query)),
        inbox_(hub, {.member = listener_.member, .stop = listener_.stop}),
        outlet_(hub, listener_, sink, inbox_) {}

  Task<Result<>> open();
  Task<Result<>> serve();

 private:
  bool follows_user() const { return query_.channels.empty(); }
  Task<Result<std::optional<Version>>> start();
  Task<Result<Version>> fresh_watermark();
  bool can_resume_from(Version cursor) const;
  std::vector<std::string_view> followed_channels();

  Task<Result<>> subscribe(std::string_view key);
  Task<Result<>> subscribe_to_listed();
  Task<Result<>> subscribe_to_memberships(std::optional<Version> after);
  Task<Result<>> follow(const MemberState& state);
  Task<Result<std::vector<MemberState>>> read_memberships(Version changed_after);

  void add_unseen(const Batch& batch);
  Task<Result<>> on_notice(const std::string& topic, const Event& notice);
  Task<Result<>> on_joined(const Event& notice, Version position);
  Task<Result<>> compare_memberships();
  Task<Result<>> check_membership(std::string channel);
  Task<Result<>> leave(std::string channel);

  Task<Result<>> recover();
  Task<Result<>> read_missed(std::vector<std::string_view> channels, Version limit);

  Hub& hub_;
  const TenantId tenant_ = current_tenant();
  const Listener listener_;
  const StreamQuery query_;
  Inbox inbox_;
  Outlet outlet_;
  Version first_watermark_ = kBeforeAll;
};

Task<Result<>> EventStream::open() {
  const Result<std::optional<Version>> started = co_await start();

  // An EventSource gives up if it is refused, but reconnects if its stream ends.
  if (!started && query_.after && started.error().code == Code::kUnavailable) {
    if (outlet_.cursor() == kBeforeAll) {
      outlet_.raise_cursor(*query_.after);
      outlet_.add_opening();
    }
    LEVEE_CO_TRY(co_await outlet_.flush());
  }

  const std::optional<Version> after = LEVEE_CO_TRY(started);
  LEVEE_CO_TRY(co_await outlet_.flush());
  if (!after) {
    co_return Result<>();
  }

  for (auto& [key, subscription] : inbox_.subscriptions()) {
    subscription.position = *after;
  }
  co_return co_await read_missed(followed_channels(), first_watermark_);
}

// Subscribes, and gives the cursor to catch up from, if there is one. The watermark is taken first,
// so whatever is above it either reaches the inbox, or was there before the stream opened.
Task<Result<std::optional<Version>>> EventStream::start() {
  first_watermark_ = LEVEE_CO_TRY(co_await outlast_failover(hub_.context(), listener_.stop,
                                                            [this] { return fresh_watermark(); }));
  const bool must_resync = query_.after && !can_resume_from(*query_.after);
  const std::optional<Version> after = must_resync ? std::nullopt : query_.after;

  // A client that is cut off must not have the new cursor without the resync.
  outlet_.raise_cursor(after.value_or(first_watermark_));
  if (must_resync) {
    outlet_.add("", resync_event());
  }
  outlet_.add_opening();

  LEVEE_CO_TRY(co_await (follows_user() ? subscribe_to_memberships(after) : subscribe_to_listed()));
  co_return after;
}

// A node that has only just started has none, and would give cursors that lead to a resync.
Task<Result<Version>> EventStream::fresh_watermark() {
  co_await hub_.advance();
  const Version watermark = hub_.watermark();
  if (!can_resume_from(watermark)) {
    co_return fail(Code::kUnavailable, "this node has yet to hear from all of its ring");
  }
  co_return watermark;
}

bool EventStream::can_resume_from(Version cursor) const {
  const Time now = hub_.context().clock.now();
  return time_of(cursor) >= now - messages::kChangeRetention &&
         time_of(cursor) <= std::max(now, time_of(hub_.watermark())) + kFurthestCursorAhead;
}

std::vector<std::string_view> EventStream::followed_channels() {
  std::vector<std::string_view> channels;
  for (const auto& [key, subscription] : inbox_.subscriptions()) {
    if (is_channel_topic(key)) {
      channels.push_back(key);
    }
  }
  return channels;
}

Task<Result<>> EventStream::subscribe(std::string_view key) {
  if (listener_.stop.stop_requested()) {
    co_return stream_ended();
  }
  co_return co_await outlast_failover(hub_.context(), listener_.stop,
                                      [&] { return inbox_.subscribe(key); });
}

// A removal that precedes a subscription isn't in its topic, so memberships are checked afterwards.
Task<Result<>> EventStream::subscribe_to_listed() {
  const std::vector<std::string_view>& channels = query_.channels;
  LEVEE_CO_TRY(co_await for_each_index(channels.size(), kSubscribedAtOnce, [&](std::size_t index) {
    return subscribe(channels[index]);
  }));

  for (const std::string_view channel : channels) {
    if (!LEVEE_CO_TRY(co_await is_allowed(hub_, listener_, channel))) {
      co_return not_a_member(listener_, channel);
    }
  }
  co_return Result<>();
}

Task<Result<>> EventStream::subscribe_to_memberships(std::optional<Version> after) {
  for (const char prefix : {kLocalUserPrefix, kRemoteUserPrefix}) {
    LEVEE_CO_TRY(co_await subscribe(user_topic(prefix, listener_.member)));
  }

  // A membership that a crashed node was writing may have appeared after the cursor had passed it.
  Version since = after.value_or(kAfterAll);
  for (const auto& period : hub_.context().messages.in_doubt_periods_at(time_of(since))) {
    since = std::min(since, predecessor(messages::first_id_at(period.from)));
  }

  const std::vector<MemberState> states = LEVEE_CO_TRY(co_await read_memberships(since));
  LEVEE_CO_TRY(co_await for_each_index(states.size(), kSubscribedAtOnce,
                                       [&](std::size_t index) { return follow(states[index]); }));
  for (const MemberState& state : states) {
    if (state.version > since) {
      outlet_.add(state.channel, membership_event(state));
    }
  }
  co_return co_await compare_memberships();  // A removal may have preceded a subscription.
}

// Does nothing for a user who has left.
Task<Result<>> EventStream::follow(const MemberState& state) {
  if (state.read_id) {
    LEVEE_CO_TRY(co_await subscribe(state.channel));
    inbox_.find(state.channel)->membership = state.version;
  }
  co_return Result<>();
}

Task<Result<std::vector<MemberState>>> EventStream::read_memberships(Version changed_after) {
  return hub_.context().messages.memberships(listener_.member, query_.account, changed_after);
}

Task<Result<>> EventStream::serve() {
  std::vector<BatchPtr> batches;
  while (true) {
    if (inbox_.empty() && !outlet_.is_heartbeat_due() && !listener_.stop.stop_requested()) {
      co_await inbox_.wait();
    }

    if (inbox_.take_overflow()) {
      LEVEE_CO_TRY(co_await recover());
    } else if (inbox_.empty() && outlet_.is_heartbeat_due()) {
      outlet_.raise_cursor(hub_.watermark());
      outlet_.add_heartbeat();
    } else {
      inbox_.take(batches);
    }

    for (const BatchPtr& batch : batches) {
      if (const Event* notice = batch->notice()) {
        LEVEE_CO_TRY(co_await on_notice(batch->topic, *notice));
      } else {
        add_unseen(*batch);
      }
    }
    LEVEE_CO_TRY(co_await outlet_.flush());
    batches.clear();
  }
}

// Just after a catch-up, the inbox has changes that the store has already given.
void EventStream::add_unseen(const Batch& batch) {
  Inbox::Subscription* subscription = inbox_.find(batch.topic);
  if (subscription == nullptr) {
    return;
  }

  const Version seen = subscription->position;
  subscription->position = std::max(seen, batch.last_change);
  if (batch.first_change > seen && batch.cursor >= first_watermark_) {
    return outlet_.add(batch);
  }
  for (const Event& event : batch.events) {
    if (!event.is_change() || event.version > seen) {
      outlet_.add(batch.topic, event);
    }
  }
}

// A notice may be late, or come twice: a removal is in both the channel's topic and the user's.
Task<Result<>> EventStream::on_notice(const std::string& topic, const Event& notice) {
  if (notice.kind == Event::Kind::kGap) {
    co_return co_await (is_channel_topic(topic) ? check_membership(topic) : compare_memberships());
  }

  Inbox::Subscription* subscription = inbox_.find(notice.channel);
  if (subscription == nullptr && notice.kind == Event::Kind::kJoined) {
    co_return co_await on_joined(notice, notice.version);
  }
  if (subscription == nullptr || notice.version <= subscription->membership) {
    co_return Result<>();
  }
  if (notice.kind == Event::Kind::kLeft) {
    co_return co_await (follows_user() ? leave(notice.channel) : check_membership(notice.channel));
  }

  subscription->membership = notice.version;
  outlet_.add(notice.channel, notice);
  co_return Result<>();
}

// The channel's changes are sent from `position` on.
Task<Result<>> EventStream::on_joined(const Event& notice, Version position) {
  if (!query_.account.empty() && account_of(notice.channel) != query_.account) {
    co_return Result<>();
  }
  if (followed_channels().size() >= messages::kMaxUserChannels) {
    co_return messages::too_many_channels(listener_.member);
  }

  LEVEE_CO_TRY(co_await subscribe(notice.channel));

  // On a shared store, the channel's next owner may draw versions below that of a membership.
  Inbox::Subscription& subscription = *inbox_.find(notice.channel);
  subscription.position = std::min(subscription.position, position);
  subscription.membership = notice.version;
  outlet_.add(notice.channel, notice);

  LEVEE_CO_TRY(co_await read_missed({subscription.topic->key}, outlet_.cursor()));
  co_return co_await check_membership(notice.channel);
}

// Makes up for the notices that may have been lost.
Task<Result<>> EventStream::compare_memberships() {
  co_await continue_as(tenant_);
  std::vector<MemberState> states = LEVEE_CO_TRY(co_await read_memberships(kAfterAll));

  absl::flat_hash_set<std::string_view> kept;
  for (const MemberState& state : states) {
    kept.insert(state.channel);
  }
  for (const std::string_view channel : followed_channels()) {
    if (!kept.contains(channel)) {
      LEVEE_CO_TRY(co_await leave(std::string(channel)));
    }
  }

  for (MemberState& state : states) {
    const Inbox::Subscription* subscription = inbox_.find(state.channel);
    if (subscription != nullptr && state.version <= subscription->membership) {
      continue;
    }

    // The record's version may be that of a later read marker. The user joined after the cursor.
    state.is_new = subscription == nullptr;
    const Event notice = membership_event(state);
    if (state.is_new) {
      LEVEE_CO_TRY(co_await on_joined(notice, std::min(state.version, outlet_.cursor())));
    } else {
      LEVEE_CO_TRY(co_await on_notice(state.channel, notice));
    }
  }
  co_return Result<>();
}

Task<Result<>> EventStream::check_membership(std::string channel) {
  if (inbox_.find(channel) == nullptr ||
      LEVEE_CO_TRY(co_await is_allowed(hub_, listener_, channel))) {
    co_return Result<>();
  }
  co_return co_await leave(std::move(channel));
}

Task<Result<>> EventStream::leave(std::string channel) {
  inbox_.unsubscribe(channel);
  outlet_.add(channel, membership_event({.user = listener_.member, .channel = channel}));

  if (inbox_.subscriptions().empty()) {
    LEVEE_CO_TRY(co_await outlet_.flush());
    co_return not_a_member(listener_, channel);
  }
  co_return Result<>();
}

// After an overflow. The inbox must be empty, so that it lacks nothing above the watermark.
Task<Result<>> EventStream::recover() {
  const Version watermark = hub_.watermark();
  if (follows_user()) {
    LEVEE_CO_TRY(co_await compare_memberships());
  } else {
    for (const std::string_view channel : query_.channels) {
      LEVEE_CO_TRY(co_await check_membership(std::string(channel)));
    }
  }
  co_return co_await read_missed(followed_channels(), watermark);
}

Task<Result<>> EventStream::read_missed(std::vector<std::string_view> channels, Version limit) {
  co_await continue_as(tenant_);
  std::vector<std::string> lost =
      LEVEE_CO_TRY(co_await catch_up(hub_, listener_, inbox_, outlet_, std::move(channels), limit));

  for (std::string& channel : lost) {
    LEVEE_CO_TRY(co_await leave(std::move(channel)));
  }
  co_return Result<>();
}

}  // namespace

Task<Result<>> stream_events(Hub& hub, Listener listener, StreamQuery query, Sink& sink) {
  const CountedListener counted(hub.counters().streams);
  EventStream stream(hub, std::move(listener), std::move(query), sink);
  LEVEE_CO_TRY(co_await stream.open());
  co_return co_await stream.serve();
}

}  // namespace levee::live
