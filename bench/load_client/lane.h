#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <vector>

#include "connection.h"

namespace levee::bench {

using Stopwatch = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct LanePlan {
  std::function<std::unique_ptr<Protocol>()> make_protocol;
  int port = 0;
  int connections = 0;
  std::vector<std::string> greetings;  // Each connection sends these first, untimed.
  std::vector<std::string> requests;   // Sent in a cycle that continues across runs.
};

// One kind of request on a pool of connections.
// At a fixed rate the load is open loop: each request has a scheduled time, and is timed from then
// even if it has to wait for a connection. So a stall counts against every request that it delays,
// and there is no coordinated omission.
class Lane {
 public:
  // A connection, and the operation that it carries.
  struct Slot {
    Slot(Lane& owner, const LanePlan& plan)
        : lane(owner), connection(plan.port, plan.make_protocol()) {}

    Lane& lane;
    Connection connection;
    std::size_t request = 0;
    Stopwatch::time_point due;
  };

  // Connects, and adds each connection to the epoll set with the address of its Slot.
  Lane(LanePlan plan, int epoll);
  Lane(const Lane&) = delete;

  // `rate` is in operations a second. Infinity keeps every connection busy.
  void start_run(Seconds length, double rate);

  void begin_due_requests();
  void on_readable(Slot& slot);
  bool has_finished() const;

  // The run's figures, and some of its answers to check, as JSON.
  std::string report();

 private:
  struct RunStats {
    std::size_t begun = 0;
    std::vector<float> latencies_ms;
    std::vector<std::pair<std::size_t, std::string>> answers_by_request;
    Stopwatch::time_point last_sample;
    Stopwatch::time_point last_answer;
  };

  Stopwatch::time_point next_due() const;

  const LanePlan plan_;
  std::deque<Slot> slots_;
  std::vector<Slot*> idle_;
  std::size_t next_request_ = 0;

  Stopwatch::time_point start_;
  Stopwatch::time_point end_;
  double rate_ = 0;
  RunStats stats_;
};

}  // namespace levee::bench
