#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "base/scope.h"
#include "base/signal.h"
#include "live/context.h"
#include "live/fan_out.h"
#include "live/link.h"
#include "live/topic_table.h"

namespace levee::live {

// Every event up to a watermark is in its listeners' inboxes, and no more will be written there.
struct Watermarks {
  void lower_to(const Watermarks& other) {
    own = std::min(own, other.own);
    all = std::min(all, other.all);
  }

  // Of this node's channels alone. The other nodes depend on it, so it can't depend on them.
  Version own = kBeforeAll;
  Version all = kBeforeAll;
};

// Gets the events of one loop's topics, from the store or from other nodes, and publishes each once
// to the loops that have its listeners. A channel's topic is on the same loop as its writes.
//
// A topic whose source fails or changes is detached. It is then attached again, and reads what it
// has missed from its position on, so its listeners notice only a gap in the notices.
//
// It belongs to that loop.
class Publisher {
 public:
  // What a node's publishers share.
  struct Shared {
    Context context;
    std::vector<FanOut> fan_outs;  // By loop.
    EventMemory memory;
    std::atomic<Version> watermark = kBeforeAll;
    Scope scope;
  };

  explicit Publisher(Shared& shared) : shared_(shared), context_(shared.context) {}

  // Counts a subscription on the loop with that index, once the topic is attached. The topic lives
  // until the matching `release`.
  Task<Result<const Topic*>> acquire(std::string_view key, std::size_t loop, Requester requester);
  void release(std::string_view key, std::size_t loop);

  bool has_topic(std::string_view key) { return topics_.find(key) != nullptr; }

  // These two do nothing unless the topic has listeners. See messages::ChangeObserver.
  void on_turn(std::string_view channel, std::optional<Version> horizon);
  void publish(std::string_view key, Event event);

  // Starts the upkeep that is due, and gives this loop's watermarks. Every write of this node up to
  // `settled` must have been reported.
  Task<Watermarks> advance(Version settled, std::int64_t epoch);

 private:
  // The outcome of a pump's round, for those who wait for its topic to be attached.
  struct Round {
    Signal ended;
    Result<> result;
  };

  // Exists while a topic has something to publish. Its task works in rounds.
  struct Pump {
    bool has_work() const { return horizon != kBeforeAll || !queued.empty(); }

    // For the next round: how far to read the feed, where kAfterAll is to its end, and the events
    // that have come by themselves.
    Version horizon = kBeforeAll;
    std::deque<Event> queued;
    std::size_t queued_bytes = 0;

    // The watermarks from before the work of this round appeared, and that of the next.
    Watermarks hold;
    std::optional<Watermarks> next_hold;

    // Null while nobody of that kind is waiting.
    std::shared_ptr<Round> for_listeners;
    std::shared_ptr<Round> for_peers;
    bool is_attaching_to_peer = false;
  };

  static Failure not_owned();

  // In publisher.cc.
  Task<Result<>> wait_until_attached(Topic& topic, Requester requester);
  Pump& wake(Topic& topic);
  void enqueue(Topic& topic, Event event);
  static void end_round(std::shared_ptr<Round>& awaited, const Result<>& result);
  Task<> run_pump(Topic& topic, Pump& pump);
  Task<Result<>> run_round(Topic& topic, Pump& pump);
  Task<Result<>> publish_feed(Topic& topic, Version horizon, std::deque<Event>& queued);
  Task<> deliver(Topic& topic, std::vector<Event> events, Version position);
  void erase_if_unused(Topic& topic);

  // In publisher_sources.cc.
  Task<Result<>> attach(Topic& topic);
  Task<Result<Version>> attach_to(int node, std::string key);
  void detach(Topic& topic);
  Task<> run_link(int node, std::shared_ptr<Link> link);
  void on_peer_events(int node, const std::string& key, std::vector<Event> events);
  Task<> repair();
  Task<> detach_outdated();
  Task<Result<>> reattach(std::string key);
  Version watch_late_writes(Version settled);
  Task<> find_late_writes(std::vector<messages::InDoubtPeriod> periods);

  Shared& shared_;
  const Context& context_;
  TopicTable topics_;
  absl::node_hash_map<const Topic*, Pump> pumps_;
  std::map<int, std::shared_ptr<Link>> links_;

  // Every event up to here has reached a pump. It stands still while any topic may be detached.
  Watermarks reported_;

  std::int64_t epoch_ = 0;
  bool has_new_epoch_ = false;
  std::set<int> broken_links_;
  absl::flat_hash_set<const Topic*> detached_;
  bool is_repairing_ = false;

  Time late_writes_sought_at_;
  bool is_seeking_late_writes_ = false;
};

}  // namespace levee::live
