#pragma once

#include <atomic>
#include <deque>
#include <span>
#include <string_view>

#include "base/coalescer.h"
#include "live/pages.h"
#include "live/publisher.h"

namespace levee::live {

// A node's live updates: its topics, their fan-out and the watermark. Listeners use it through an
// Inbox. docs/live.md says how it works.
//
// Any loop may call it. Stop the loops before it is destroyed.
class Hub final : public messages::ChangeObserver {
 public:
  static constexpr Duration kAdvanceEvery = std::chrono::milliseconds(200);

  // No resume misses a change unless a node joins with its clock this far behind every member's.
  static constexpr Duration kMaxClockSkew = std::chrono::seconds(10);

  struct Counters {
    Gauge& streams;
    Gauge& watches;
    Gauge& polls;
    Counter& deliveries;
    Counter& overflows;
    Counter& drops;
  };

  // Call it before the service's first write. The hub must outlive every write.
  explicit Hub(const Context& context);

  // Call it once no listener is left. Blocks until the background work has ended.
  void stop() { shared_.scope.stop(); }

  const Context& context() const { return shared_.context; }
  const Counters& counters() const { return counters_; }
  EventMemory& memory() { return shared_.memory; }
  FanOut& fan_out(const Loop& loop) { return shared_.fan_outs[loop.index()]; }

  // See Watermarks. They only rise.
  Version watermark() const { return shared_.watermark; }
  Version own_watermark() const { return own_watermark_; }

  // Brings the watermarks up to date, as happens every kAdvanceEvery by itself.
  Task<> advance();

  // For a subscription on the caller's loop. See Publisher.
  Task<Result<const Topic*>> acquire(std::string_view key, Requester requester);
  void release(std::span<const Topic* const> topics);

  // Reads a channel's feed from its owner, or for a peer from this node. Equal reads share one
  // query and one encoding.
  Task<Result<PagePtr>> read(PageRequest request, Requester requester);

  // Call it on the channel's owner.
  void signal(const std::string& channel, Event event);

  void on_turn(const std::string& channel, std::optional<Version> horizon) override;
  void on_membership(const messages::MemberState& state) override;

 private:
  Publisher& publisher_on(const Loop& loop) { return publishers_[loop.index()]; }
  Task<> keep_advancing();
  Task<Result<>> run_advance();
  Task<Result<Version>> settled();
  Task<Result<PagePtr>> coalesce_read(PageRequest request, Requester requester);
  Task<Result<PagePtr>> read_from_owner(PageRequest request, Requester requester);

  Publisher::Shared shared_;
  const Counters counters_;
  std::deque<Publisher> publishers_;              // By loop.
  std::deque<Coalescer<Result<PagePtr>>> reads_;  // By loop.
  Coalescer<Result<>> advances_;                  // On the first loop.
  std::atomic<Version> own_watermark_ = kBeforeAll;
  std::atomic<std::size_t> user_subscriptions_ = 0;
};

// Counts a listener for as long as it exists.
class CountedListener {
 public:
  explicit CountedListener(Gauge& gauge) : gauge_(gauge) { gauge_.Increment(); }
  CountedListener(const CountedListener&) = delete;
  ~CountedListener() { gauge_.Decrement(); }

 private:
  Gauge& gauge_;
};

}  // namespace levee::live
