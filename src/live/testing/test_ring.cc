#include "live/testing/test_ring.h"

#include <future>

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "wire/json_reader.h"

namespace levee::live {
namespace {

constexpr Duration kTimeStep = std::chrono::milliseconds(20);

class SkewedClock final : public Clock {
 public:
  SkewedClock(ManualClock& real, const Duration& skew) : real_(real), skew_(skew) {}

  Time now() const override { return real_.now() + skew_; }
  std::unique_ptr<Alarm> set_alarm(Duration delay, Callback callback) override {
    return real_.set_alarm(delay, std::move(callback));
  }

 private:
  ManualClock& real_;
  const Duration& skew_;
};

template <class Response>
Task<Result<std::string>> serialized(Task<Result<Response>> call) {
  co_return LEVEE_CO_TRY(co_await std::move(call)).SerializeAsString();
}

}  // namespace

class TestRing::Node final : public Network, public messages::ChannelOwnership {
 public:
  Node(TestRing& ring, int id)
      : ring_(ring),
        id_(id),
        clock_(ring.clock, ring.skews[id]),
        service(ring.store, ring.loops_, clock_, metrics_,
                {.ownership = this, .read_spacing = Duration(0)}),
        hub({service, *this, ring.loops_, clock_, metrics_}),
        relay(hub) {}

  bool is_shared() const override { return ring_.store.is_shared(); }
  std::int64_t epoch() override { return ring_.rotations_; }

  Time resolved_before() const override {
    Time earliest = Time::max();
    for (const std::shared_ptr<Node>& node : ring_.nodes_) {
      earliest = std::min(earliest, node->clock_.now());
      for (const auto& issued : node->permits_) {
        const messages::WritePermitPtr permit = issued.lock();
        earliest = std::min(earliest, permit ? permit->issued_at : Time::max());
      }
    }
    return earliest;
  }

  std::optional<int> owner_of(std::string_view channel) const override {
    const int owner = ring_.owner_of(channel);
    return owner == id_ ? std::nullopt : std::optional(owner);
  }

  std::vector<int> other_nodes() const override {
    std::vector<int> others;
    for (int node = 0; node < std::ssize(ring_.nodes_); ++node) {
      if (node != id_) {
        others.push_back(node);
      }
    }
    return others;
  }

  Task<Result<messages::WritePermitPtr>> acquire(std::string_view channel) override {
    if (owner_of(channel)) {
      co_return fail(Code::kUnavailable, "the channel has passed to another node");
    }

    auto permit = std::make_shared<const messages::WritePermit>(id_, epoch(), clock_.now());
    std::erase_if(permits_, [](const auto& issued) { return issued.expired(); });
    permits_.emplace_back(permit);
    co_return permit;
  }

  Task<Result<bool>> has_owned_since(const messages::WritePermit& permit,
                                     std::string_view /*channel*/) override {
    co_return permit.term == epoch();
  }
  void abandon(messages::WritePermitPtr /*permit*/) override {}

  std::vector<messages::InDoubtPeriod> in_doubt_periods_at(Time cursor) const override {
    std::vector<messages::InDoubtPeriod> periods = ring_.in_doubt_periods;
    std::erase_if(periods, [cursor](const messages::InDoubtPeriod& period) {
      return cursor < period.from || cursor > period.watched_until;
    });
    return periods;
  }

 private:
  Task<Result<std::string>> send(int node, const wire::Proto& request,
                                 std::stop_token /*stop*/) override {
    const std::shared_ptr<Node> callee = ring_.nodes_[node];
    if (callee->is_stopping) {
      co_return fail(Code::kUnavailable, "the node is down");
    }

    ++callee->calls;
    Result<std::string> reply = co_await callee->answer(request);
    --callee->calls;
    if (ring_.loses_reply()) {
      co_return fail(Code::kUnavailable, "the connection broke");
    }

    v1::PullEventsResponse pulled;
    if (request.GetDescriptor() == v1::PullEventsRequest::descriptor() && reply &&
        pulled.ParseFromString(*reply)) {
      for (const auto& part : pulled.topics()) {
        ring_.relayed_changes +=
            static_cast<int>(std::ranges::count(part.events(), 0, &v1::EncodedEvent::kind));
      }
    }
    co_return reply;
  }

  Task<Result<std::string>> answer(const wire::Proto& request) {
    if (const auto* attach = dynamic_cast<const v1::AttachTopicRequest*>(&request)) {
      return serialized(relay.attach(*attach));
    }
    if (const auto* pull = dynamic_cast<const v1::PullEventsRequest*>(&request)) {
      return serialized(relay.pull(*pull));
    }
    return serialized(relay.read(dynamic_cast<const v1::ReadEventsRequest&>(request)));
  }

  TestRing& ring_;
  const int id_;
  SkewedClock clock_;
  Metrics metrics_;
  std::vector<std::weak_ptr<const messages::WritePermit>> permits_;

 public:
  messages::Service service;
  Hub hub;
  Relay relay;
  bool is_stopping = false;
  int calls = 0;  // From other nodes.
};

TestRing::TestRing(int size) : store(clock, /*is_shared=*/size > 1), skews(size) {
  loops_.stop();
  for (int id = 0; id < size; ++id) {
    nodes_.push_back(std::make_shared<Node>(*this, id));
  }
  settle();
}

TestRing::~TestRing() {
  finish_writes();
  std::ranges::for_each(nodes_, std::bind_front(&TestRing::stop, this));
}

// Stopping blocks until the loops have done their part, so it needs a thread.
void TestRing::stop(std::shared_ptr<Node> node) {
  node->is_stopping = true;
  while (node->calls > 0) {
    pass(kTimeStep);
  }

  const std::future<void> stopped = std::async(std::launch::async, [&node] {
    node->service.stop();
    node->relay.stop();
    node->hub.stop();
  });
  while (stopped.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    pass(kTimeStep);
  }
  settle();
}

void TestRing::restart(int node) {
  finish_writes();
  stop(nodes_[node]);
  nodes_[node] = std::make_shared<Node>(*this, node);
}

Hub& TestRing::hub(int node) {
  return nodes_[node]->hub;
}

int TestRing::owner_of(std::string_view channel) const {
  return (channel.back() + rotations_) % static_cast<int>(skews.size());
}

void TestRing::settle() {
  constexpr int kMostHops = 30;
  for (int hop = 0; hop < kMostHops; ++hop) {
    loops_.at(hop % loops_.size()).run_until_idle();
  }
}

void TestRing::settle_large_work() {
  constexpr int kMostOffloads = 40;
  for (int offload = 0; offload < kMostOffloads; ++offload) {
    std::packaged_task<void()> nothing([] {});
    const std::future<void> reached = nothing.get_future();
    loops_.at(offload % loops_.size()).helper().post(std::move(nothing));
    reached.wait();
    settle();
  }
}

void TestRing::pass(Duration time) {
  settle();
  while (time > Duration(0)) {
    const Duration step =
        std::min(time, std::max(kTimeStep, clock.until_next_alarm().value_or(time)));
    clock.advance(step);
    time -= step;
    settle();
  }
}

void TestRing::spawn(Task<> task) {
  loops_.at(spawned_++ % loops_.size()).spawn(std::move(task));
}

void TestRing::start_write(const std::string& channel, messages::Write write) {
  ++writes_;
  spawn(run_write(channel, std::move(write)));
}

// A write may fail, as an edit of a deleted message does. The tests look at the store.
Task<> TestRing::run_write(std::string channel, messages::Write write) {
  std::ignore = co_await nodes_[owner_of(channel)]->service.write(channel, std::move(write));
  --writes_;
}

void TestRing::finish_writes() {
  for (settle(); writes_ > 0;) {
    pass(kTimeStep);
  }
}

void TestRing::write(const std::string& channel, messages::Write write) {
  start_write(channel, std::move(write));
  finish_writes();
}

void TestRing::send(const std::string& channel, std::string content) {
  write(channel, messages::Send{.message = {.author_id = "a", .content = std::move(content)}});
}

// A real handover takes longer than a high-water mark is cached.
void TestRing::rotate_owners() {
  finish_writes();
  pass(messages::HighWaterCache::kLifetime);
  ++rotations_;
}

void TestClient::open(int node, std::vector<std::string_view> channels, std::string member) {
  close();
  stop_ = {};
  is_open_ = true;
  is_aborted_ = false;
  ring_.spawn(run(node, {.channels = std::move(channels), .after = cursor}, std::move(member)));
  ring_.settle();
}

void TestClient::close() {
  stop_.request_stop();
  for (ring_.settle(); is_open_;) {
    ring_.pass(kTimeStep);
  }
}

Task<> TestClient::run(int node, StreamQuery query, std::string member) {
  Listener listener{Format::kJson, std::move(member), stop_.get_token()};
  error = (co_await stream_events(ring_.hub(node), listener, std::move(query), *this)).error();
  is_open_ = false;
}

std::vector<std::string> TestClient::take() {
  ring_.settle();
  return std::exchange(events_, {});
}

Task<bool> TestClient::write(std::span<const Frame> frames) {
  while (is_stalled && !is_aborted_) {
    co_await ring_.clock.sleep(kTimeStep);
  }
  if (is_aborted_) {
    co_return false;
  }

  ++writes;
  for (const Frame& frame : frames) {
    for (const absl::string_view block : absl::StrSplit(*frame, "\n\n", absl::SkipEmpty())) {
      if (!receive({block.data(), block.size()})) {
        co_return false;
      }
    }
  }
  co_return true;
}

void TestClient::abort() {
  is_aborted_ = true;
}

// Takes one Server-Sent Event, unless the connection breaks first.
bool TestClient::receive(std::string_view block) {
  if (events_left == 0) {
    events_left.reset();
    return false;
  }

  const auto [id, data] = cut_at(block.substr(block.find("id: ") + 4), '\n');
  cursor = Version{parse_number<std::int64_t>(id).value()};
  if (data.empty()) {
    return true;
  }

  v1::Event event;
  must(wire::read_json(cut_at(data, ' ').after, event));
  const std::string type = wire::json_name(*v1::Event::Type_descriptor()->value(event.type()));
  const std::string content = event.has_message() ? " " + event.message().content() : "";
  events_.push_back(type + " " + event.channel_id() + content);
  on_event(event);
  if (events_left) {
    --*events_left;
  }
  return true;
}

}  // namespace levee::live
