#pragma once

#include <deque>
#include <vector>

#include "connection.h"
#include "lane.h"

namespace levee::bench {

struct FanOutPlan {
  int port = 0;
  std::size_t listeners = 0;
  std::string listen_request;  // Opens a stream of Server-Sent Events.
  std::string send_request;    // Has "seq=" and nine digits, which become the message's number.
};

// One sender of numbered messages, and many listeners that must each get all of them, once and in
// order. Anything else throws. A send waits for the reply to the one before, which fixes the order.
class FanOut {
 public:
  // Returns once the server has accepted every listener.
  explicit FanOut(FanOutPlan plan);
  FanOut(const FanOut&) = delete;
  ~FanOut();

  // Sends `rate` messages a second, while fewer than `window` have yet to reach every listener. It
  // then waits for the last delivery, and returns the figures as JSON. A delivery is timed from
  // when its send was due, as in a Lane. An infinite rate has no schedule, and so times none.
  std::string run(Seconds length, double rate, std::size_t window);

 private:
  struct Message {
    std::optional<Stopwatch::time_point> due;
    std::size_t listeners_left = 0;
  };

  void watch(Connection& connection) const;
  void send(std::optional<Stopwatch::time_point> due);
  void receive_until(Stopwatch::time_point waking);
  void deliver(std::size_t listener, std::string_view data);

  FanOutPlan plan_;
  const int epoll_;
  Connection sender_;
  bool awaits_reply_ = false;
  std::deque<Connection> listeners_;
  std::vector<std::size_t> next_numbers_;  // By listener.

  std::size_t oldest_number_ = 0;  // That of the first message in flight.
  std::deque<Message> in_flight_;

  std::size_t deliveries_ = 0;
  std::vector<float> latencies_ms_;
};

}  // namespace levee::bench
