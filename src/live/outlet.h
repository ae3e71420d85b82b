#pragma once

#include <memory>
#include <vector>

#include "live/frames.h"
#include "live/inbox.h"
#include "live/listener.h"

namespace levee::live {

// The sending side of an event stream or a watch. It gathers frames into one write, and cuts off a
// client that has stopped reading. For a stream it also keeps the cursor, and times the heartbeats.
class Outlet {
 public:
  static constexpr Duration kHeartbeatEvery = std::chrono::seconds(10);

  // One write may take at least this long, and at most half as long again.
  static constexpr Duration kLongestWrite = std::chrono::seconds(10);

  // The inbox is woken when a heartbeat is due.
  Outlet(Hub& hub, const Listener& listener, Sink& sink, Inbox& inbox);

  // The client has had, or has in the next write, every event up to here.
  Version cursor() const { return cursor_; }
  void raise_cursor(Version cursor) { cursor_ = std::max(cursor_, cursor); }

  // Each of these adds to the next write.
  void add(std::string_view channel, const Event& event);
  void add(const Batch& batch);
  void add_frame(Frame frame);
  void add_opening();
  void add_heartbeat();

  bool is_heartbeat_due() const { return is_heartbeat_due_; }

  // Fails if the client has gone, or the listener has been stopped.
  Task<Result<>> flush();

 private:
  void end_own_frame();
  void on_tick();
  void on_stop();

  Hub& hub_;
  const Listener& listener_;
  Sink& sink_;
  Inbox& inbox_;

  Version cursor_ = kBeforeAll;
  std::vector<Frame> frames_;
  FrameWriter own_frame_;  // For the events that aren't shared with other streams.
  std::size_t events_ = 0;

  std::unique_ptr<Clock::Alarm> alarm_;
  int ticks_ = 0;
  bool is_heartbeat_due_ = false;
  std::optional<int> writing_since_;  // In ticks.

  const std::shared_ptr<Outlet*> self_ = std::make_shared<Outlet*>(this);
  std::stop_callback<Callback> on_stop_;
};

}  // namespace levee::live
