#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "levee/v1/live.pb.h"
#include "live/event_stream.h"
#include "live/relay.h"
#include "messages/testing/memory_store.h"

namespace levee::live {

// Nodes on one store. The test's own thread runs all their loops, so a run can be repeated exactly.
// A ring of one has a store that isn't shared.
class TestRing {
 public:
  explicit TestRing(int size);
  ~TestRing();

  Hub& hub(int node);
  int owner_of(std::string_view channel) const;

  // Runs the loops until nothing is ready, and then lets time pass in small steps.
  void settle();
  void pass(Duration time);

  // Like `settle`, but it also waits for what the loops have passed to their helper threads.
  void settle_large_work();

  // On each loop in turn.
  void spawn(Task<> task);

  // Starts a write on the channel's owner.
  void start_write(const std::string& channel, messages::Write write);
  void finish_writes();
  void write(const std::string& channel, messages::Write write);
  void send(const std::string& channel, std::string content);

  // Gives every channel to the next node, once the writes under way have ended.
  void rotate_owners();

  // The node forgets all that it had in memory. It must have no streams.
  void restart(int node);

  ManualClock clock;
  messages::MemoryStore store;
  std::vector<Duration> skews;  // Of each node's clock.
  std::vector<messages::InDoubtPeriod> in_doubt_periods;

  // Whether the reply to a call between two nodes is lost.
  std::function<bool()> loses_reply = [] { return false; };
  int relayed_changes = 0;

 private:
  class Node;

  Task<> run_write(std::string channel, messages::Write write);
  void stop(std::shared_ptr<Node> node);

  Loops loops_{2};
  std::vector<std::shared_ptr<Node>> nodes_;
  int rotations_ = 0;
  std::size_t spawned_ = 0;
  int writes_ = 0;
};

// A client of StreamEvents.
class TestClient final : public Sink {
 public:
  explicit TestClient(TestRing& ring) : ring_(ring) {}
  ~TestClient() override { close(); }

  // Resumes from `cursor`, if there is one.
  void open(int node, std::vector<std::string_view> channels, std::string member = "");
  void close();
  bool is_open() const { return is_open_; }

  // Each event as "TYPE CHANNEL CONTENT", since the last call.
  std::vector<std::string> take();

  Task<bool> write(std::span<const Frame> frames) override;
  void abort() override;

  std::optional<Version> cursor;
  std::optional<Error> error;  // That ended the last stream.
  std::function<void(const v1::Event&)> on_event = [](const v1::Event& /*event*/) {};
  int writes = 0;

  // The connection breaks after this many more events.
  std::optional<int> events_left;

  // While this is set, a write waits.
  bool is_stalled = false;

 private:
  Task<> run(int node, StreamQuery query, std::string member);
  bool receive(std::string_view block);

  TestRing& ring_;
  std::stop_source stop_;
  bool is_open_ = false;
  bool is_aborted_ = false;
  std::vector<std::string> events_;
};

}  // namespace levee::live
