#include "live/publisher.h"

#include "base/offload.h"
#include "live/pages.h"

namespace levee::live {
namespace {

constexpr std::size_t kPumpPageBytes = 256 << 10;

// Beyond this a pump forgets the events that wait for it, and reads the feed instead.
constexpr std::size_t kMaxQueuedBytes = 8 << 20;

// Moves the events up to that version. Signals have none, and keep their places among the others.
void move_through(Version version, std::deque<Event>& from, std::vector<Event>& to) {
  while (!from.empty() && from.front().version <= version) {
    to.push_back(std::move(from.front()));
    from.pop_front();
  }
}

}  // namespace

Task<Result<const Topic*>> Publisher::acquire(std::string_view key, std::size_t loop,
                                              Requester requester) {
  Topic& topic = topics_.find_or_add(key);
  const auto use = std::ranges::find(topic.loops, loop, &Topic::LoopUse::loop);
  if (use == topic.loops.end()) {
    topic.loops.push_back({static_cast<std::uint32_t>(loop), 1});
  } else {
    ++use->subscriptions;
  }

  if (const Result<> attached = co_await wait_until_attached(topic, requester); !attached) {
    release(key, loop);
    co_return Failure(attached.error());
  }
  co_return &topic;
}

Task<Result<>> Publisher::wait_until_attached(Topic& topic, Requester requester) {
  const bool is_peer = requester == Requester::kPeer;
  while (!topic.is_attached) {
    Pump& pump = wake(topic);
    if (is_peer && pump.is_attaching_to_peer) {
      co_return not_owned();
    }

    std::shared_ptr<Round>& awaited = is_peer ? pump.for_peers : pump.for_listeners;
    if (!awaited) {
      awaited = std::make_shared<Round>();
    }
    const std::shared_ptr<Round> round = awaited;
    co_await round->ended.wait();
    LEVEE_CO_TRY(round->result);
  }

  // Otherwise two nodes could relay a topic to each other.
  co_return is_peer&& topic.source != Topic::kThisNode ? not_owned() : Result<>();
}

Failure Publisher::not_owned() {
  return fail(Code::kUnavailable, "the channel has passed to another node");
}

void Publisher::release(std::string_view key, std::size_t loop) {
  Topic& topic = *topics_.find(key);
  const auto use = std::ranges::find(topic.loops, loop, &Topic::LoopUse::loop);
  --use->subscriptions;
  if (use->subscriptions == 0) {
    topic.loops.erase(use);
  }
  erase_if_unused(topic);
}

void Publisher::erase_if_unused(Topic& topic) {
  if (topic.loops.empty() && !pumps_.contains(&topic)) {
    detach(topic);
    detached_.erase(&topic);
    topics_.erase(topic);
  }
}

void Publisher::on_turn(std::string_view channel, std::optional<Version> horizon) {
  if (Topic* topic = topics_.find(channel); topic != nullptr && topic->source == Topic::kThisNode) {
    Pump& pump = wake(*topic);
    pump.horizon = std::max(pump.horizon, horizon.value_or(kAfterAll));
  }
}

void Publisher::publish(std::string_view key, Event event) {
  if (Topic* topic = topics_.find(key); topic != nullptr && topic->source != Topic::kNoSource) {
    enqueue(*topic, std::move(event));
  }
}

void Publisher::enqueue(Topic& topic, Event event) {
  Pump& pump = wake(topic);
  pump.queued_bytes += event.size_bytes();
  pump.queued.push_back(std::move(event));

  if (pump.queued_bytes > kMaxQueuedBytes) {
    pump.queued.clear();
    pump.queued_bytes = 0;
    pump.horizon = kAfterAll;
  }
}

// The next round begins only after the caller has returned to the loop.
Publisher::Pump& Publisher::wake(Topic& topic) {
  const auto [entry, is_new] = pumps_.try_emplace(&topic);
  Pump& pump = entry->second;
  if (!pump.next_hold) {
    pump.next_hold = reported_;
  }
  if (is_new) {
    pump.hold = reported_;
    shared_.scope.spawn(Loop::current(), run_pump(topic, pump));
  }
  return pump;
}

void Publisher::end_round(std::shared_ptr<Round>& awaited, const Result<>& result) {
  if (const std::shared_ptr<Round> round = std::exchange(awaited, nullptr)) {
    round->result = result;
    round->ended.notify_all();
  }
}

Task<> Publisher::run_pump(Topic& topic, Pump& pump) {
  for (bool goes_on = true; goes_on;) {
    co_await continue_as(tenant_of_topic(topic.key));
    pump.hold = std::exchange(pump.next_hold, std::nullopt).value_or(reported_);

    const Result<> result = co_await run_round(topic, pump);
    if (!result) {
      detach(topic);  // The next repair tries again.
      reported_.lower_to(pump.hold);
    }
    topic.is_attached = topic.source != Topic::kNoSource;
    end_round(pump.for_listeners, result);
    end_round(pump.for_peers, result);
    goes_on = result && !topic.loops.empty() && (pump.has_work() || !topic.is_attached);
  }

  pumps_.erase(&topic);
  erase_if_unused(topic);
}

Task<Result<>> Publisher::run_round(Topic& topic, Pump& pump) {
  if (topic.source == Topic::kNoSource) {
    const bool had_started = topic.has_started;
    LEVEE_CO_TRY(co_await attach(topic));
    if (had_started) {
      pump.horizon = kAfterAll;
    }
  }

  const Version horizon = std::exchange(pump.horizon, kBeforeAll);
  std::deque<Event> queued = std::exchange(pump.queued, {});
  pump.queued_bytes = 0;

  if (horizon != kBeforeAll && is_channel_topic(topic.key)) {
    LEVEE_CO_TRY(co_await publish_feed(topic, horizon, queued));
  } else if (horizon != kBeforeAll) {
    queued.push_back({.kind = Event::Kind::kGap});
  }

  std::vector<Event> rest;
  move_through(kAfterAll, queued, rest);
  co_await deliver(topic, std::move(rest), topic.position);
  co_return Result<>();
}

// Publishes the changes up to the horizon, with the queued events among them in order of version.
// So a member who is removed is told before the channel's next change.
Task<Result<>> Publisher::publish_feed(Topic& topic, Version horizon, std::deque<Event>& queued) {
  const std::optional<int> owner =
      topic.source >= 0 ? std::optional<int>(topic.source) : std::nullopt;
  const bool is_open_ended = horizon == kAfterAll;

  for (bool has_more = true; has_more && !topic.loops.empty();) {
    const messages::FeedQuery query{
        .after = messages::Cursor::at(topic.position.load()),
        .limit = messages::kMaxFeedLimit,
        .with_updates = true,
        .max_bytes = kPumpPageBytes,
        .horizon = is_open_ended ? std::nullopt : std::optional(horizon)};
    Page page = LEVEE_CO_TRY(
        co_await read_page(context_, owner, {topic.key, query}, shared_.scope.token()));

    // Such a read may have overtaken a notice.
    std::vector<Event> events;
    if (is_open_ended) {
      events.push_back({.kind = Event::Kind::kGap});
    }
    for (Event& event : page.events) {
      move_through(event.version, queued, events);
      events.push_back(std::move(event));
    }

    co_await deliver(topic, std::move(events), page.cursor);
    has_more = !page.caught_up;
  }
  co_return Result<>();
}

// Waiting for the loops makes the next round's batch as large as they need it to be.
Task<> Publisher::deliver(Topic& topic, std::vector<Event> events, Version position) {
  // A change comes twice if it was both read and relayed.
  Version last = topic.position;
  std::erase_if(events, [&last](const Event& event) {
    if (!event.is_change()) {
      return false;
    }
    return event.version <= std::exchange(last, std::max(last, event.version));
  });
  topic.position = std::max(last, position);
  if (events.empty()) {
    co_return;
  }

  const std::size_t bytes = size_bytes(events);
  const std::vector<BatchPtr> batches = co_await offload(bytes, [&] {
    return to_batches(topic.key, std::move(events), shared_.watermark, shared_.memory);
  });

  std::vector<Task<>> deliveries;
  deliveries.reserve(topic.loops.size());
  for (const Topic::LoopUse& use : topic.loops) {
    FanOut& fan_out = shared_.fan_outs[use.loop];
    deliveries.push_back(run_on(context_.loops.at(use.loop), fan_out.deliver(topic, batches)));
  }
  co_await run_all(std::move(deliveries));
}

Task<Watermarks> Publisher::advance(Version settled, std::int64_t epoch) {
  has_new_epoch_ = has_new_epoch_ || (epoch != epoch_ && !topics_.empty());
  epoch_ = epoch;
  settled = watch_late_writes(settled);

  if (!is_repairing_ && (has_new_epoch_ || !broken_links_.empty() || !detached_.empty())) {
    is_repairing_ = true;
    shared_.scope.spawn(Loop::current(), repair());
  } else if (!is_repairing_) {
    reported_ = {.own = settled, .all = settled};
    for (const auto& [node, link] : links_) {
      reported_.all = std::min(reported_.all, link->watermark());
    }
  }

  Watermarks watermarks = reported_;
  for (const auto& [topic, pump] : pumps_) {
    const bool is_relayed = topic->source >= 0 || topic->source == Topic::kOtherNodes;
    watermarks.lower_to({.own = is_relayed ? kAfterAll : pump.hold.own, .all = pump.hold.all});
  }
  co_return watermarks;
}

}  // namespace levee::live
