#include "live/hub.h"

#include <map>

#include "base/bytes.h"

namespace levee::live {
namespace {

Hub::Counters counters_in(Metrics& metrics) {
  const auto listeners = [&](const char* kind) -> Gauge& {
    return metrics.gauge("levee_live_listeners", "Clients that are waiting for changes.",
                         {{"kind", kind}});
  };

  return {
      .streams = listeners("stream"),
      .watches = listeners("watch"),
      .polls = listeners("poll"),
      .deliveries = metrics.counter("levee_live_deliveries_total", "Events given to listeners."),
      .overflows = metrics.counter("levee_live_overflows_total",
                                   "Times that a listener's buffer was full, and was emptied."),
      .drops = metrics.counter("levee_live_drops_total", "Streams cut off for not reading."),
  };
}

}  // namespace

Hub::Hub(const Context& context)
    : shared_{.context = context, .fan_outs = std::vector<FanOut>(context.loops.size())},
      counters_(counters_in(context.metrics)),
      advances_(context.clock) {
  while (publishers_.size() < context.loops.size()) {
    publishers_.emplace_back(shared_);
    reads_.emplace_back(context.clock);
  }

  context.messages.observe_changes(*this);
  shared_.scope.spawn(context.loops.at(0), keep_advancing());
}

Task<> Hub::keep_advancing() {
  for (const std::stop_token stop = shared_.scope.token(); !stop.stop_requested();) {
    co_await context().clock.sleep(kAdvanceEvery, stop);
    if (!stop.stop_requested()) {
      co_await advance();
    }
  }
}

// After a failure the watermarks stay where they are.
Task<> Hub::advance() {
  static const std::string only_key;
  std::ignore = co_await run_on(
      context().loops.at(0), advances_.get(only_key, Duration(0), [this] { return run_advance(); }),
      TenantId::kNone);
}

// A notice that a write has posted to another loop gets there before this does.
Task<Result<>> Hub::run_advance() {
  const Version version = LEVEE_CO_TRY(co_await settled());
  const std::int64_t epoch = context().network.epoch();

  Watermarks least{kAfterAll, kAfterAll};
  for (std::size_t index = 0; index < publishers_.size(); ++index) {
    Loop& loop = context().loops.at(index);
    least.lower_to(co_await run_on(loop, publisher_on(loop).advance(version, epoch)));
  }

  own_watermark_ = std::max(own_watermark_.load(), least.own);
  shared_.watermark = std::max(shared_.watermark.load(), least.all);
  co_return Result<>();
}

// A version up to which every write has ended, and below which no node will write.
Task<Result<Version>> Hub::settled() {
  if (!context().network.is_shared()) {
    co_return co_await context().messages.settled();
  }
  co_return messages::first_id_at(context().network.resolved_before() - kMaxClockSkew);
}

Task<Result<const Topic*>> Hub::acquire(std::string_view key, Requester requester) {
  Loop& home = context().loops.owner_of(key);
  Result<const Topic*> topic =
      co_await run_on(home, publisher_on(home).acquire(key, Loop::current().index(), requester));

  if (topic && key.starts_with(kLocalUserPrefix)) {
    ++user_subscriptions_;
  }
  co_return topic;
}

void Hub::release(std::span<const Topic* const> topics) {
  std::map<Loop*, std::vector<const Topic*>> by_home;
  for (const Topic* topic : topics) {
    by_home[&context().loops.owner_of(topic->key)].push_back(topic);
    if (topic->key.starts_with(kLocalUserPrefix)) {
      --user_subscriptions_;
    }
  }

  for (auto& [home, list] : by_home) {
    home->post(current_tenant(), [&publisher = publisher_on(*home), released = std::move(list),
                                  loop = Loop::current().index()] {
      for (const Topic* topic : released) {
        publisher.release(topic->key, loop);
      }
    });
  }
}

Task<Result<PagePtr>> Hub::read(PageRequest request, Requester requester) {
  return run_on(context().loops.owner_of(request.channel), coalesce_read(request, requester),
                tenant_of_topic(request.channel));
}

Task<Result<PagePtr>> Hub::coalesce_read(PageRequest request, Requester requester) {
  const auto& [channel, query, formats] = request;
  ByteWriter key;
  key.name(channel).varint(query.limit).varint(query.max_bytes).byte(query.with_updates ? 1 : 0);
  key.byte(formats.json ? 1 : 0)
      .byte(formats.protobuf ? 1 : 0)
      .byte(requester == Requester::kPeer ? 1 : 0);
  if (query.after) {
    key.ascending(number(query.after->after()));
  }

  co_return co_await reads_[Loop::current().index()].get(
      key.take(), Duration(0), [&] { return read_from_owner(request, requester); });
}

Task<Result<PagePtr>> Hub::read_from_owner(PageRequest request, Requester requester) {
  const std::optional<int> owner =
      requester == Requester::kPeer ? std::nullopt : context().network.owner_of(request.channel);
  co_return std::make_shared<const Page>(
      LEVEE_CO_TRY(co_await read_page(context(), owner, request, shared_.scope.token())));
}

void Hub::signal(const std::string& channel, Event event) {
  Loop& home = context().loops.owner_of(channel);
  home.post([&publisher = publisher_on(home), channel, event = std::move(event)]() mutable {
    publisher.publish(channel, std::move(event));
  });
}

void Hub::on_turn(const std::string& channel, std::optional<Version> horizon) {
  publisher_on(Loop::current()).on_turn(channel, horizon);
}

// A removal goes into the channel's own topic too, where it comes before the next change.
void Hub::on_membership(const messages::MemberState& state) {
  if (Publisher& here = publisher_on(Loop::current());
      !state.read_id && here.has_topic(state.channel)) {
    here.publish(state.channel, membership_event(state));
  }
  if (user_subscriptions_ == 0) {
    return;
  }

  std::string key = user_topic(kLocalUserPrefix, state.user);
  Loop& home = context().loops.owner_of(key);
  home.post([&publisher = publisher_on(home), key = std::move(key), state] {
    if (publisher.has_topic(key)) {
      publisher.publish(key, membership_event(state));
    }
  });
}

}  // namespace levee::live
