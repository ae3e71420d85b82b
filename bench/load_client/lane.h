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
  Seconds sample_spacing;              // The least time between two answers that are reported.
  std::vector<std::string> greetings;  // Each connection sends these first, untimed.
  std::vector<std::string> requests;   // Sent in a cycle that continues across runs.
};

// One kind of request on a pool of connections.
// At a fixed rate the load is open loop: each request has a scheduled time, and is timed from then
// even if it has to wait for a connection. So a stall counts against every request that it delays,
// and there is no coordinated omission.
// A failed operation is counted, and its connection pauses briefly. A broken one is replaced.
class Lane {
 public:
  // A connection, and the operation that it carries.
  struct Slot {
    explicit Slot(Lane& owner) : lane(owner) {}

    Lane& lane;
    std::optional<Connection> connection;
    bool is_busy = false;
    bool awaits_room = false;  // Whether epoll reports that the socket takes more output.
    std::size_t request = 0;
    Stopwatch::time_point due;
  };

  // Connects, and adds each connection to the epoll set with the address of its Slot.
  Lane(LanePlan plan, int epoll);
  Lane(const Lane&) = delete;

  // `rate` is in operations a second. Infinity keeps every connection busy.
  void start_run(Seconds length, double rate);

  void begin_due_requests();
  void on_ready(Slot& slot, std::uint32_t epoll_events);

  // When `begin_due_requests` next has something to do, unless a reply comes first.
  Stopwatch::time_point next_turn() const;

  // Long polls go on for as long as any lane does, and those that still wait pass to the next run.
  bool has_finished() const;

  // The run's figures, and some of its answers to check, as JSON.
  std::string report();

 private:
  struct Sample {
    std::size_t request = 0;
    Stopwatch::time_point due;
    Stopwatch::time_point answered;
    std::string answer;
  };

  struct RunStats {
    std::size_t begun = 0;
    std::size_t items = 0;
    std::size_t failures = 0;
    std::string first_failure;
    std::vector<float> latencies_ms;
    std::vector<Sample> samples;
    Stopwatch::time_point last_sample;
    Stopwatch::time_point last_answer;
  };

  struct Pause {
    Slot* slot = nullptr;
    Stopwatch::time_point end;
  };

  // Absent once the run has no more requests to begin.
  std::optional<Stopwatch::time_point> next_due() const;

  void connect(Slot& slot);
  void watch_for_room(Slot& slot);
  void receive(Slot& slot);
  void succeed(Slot& slot, std::string_view answer, std::size_t items);
  void fail(Slot& slot, std::string_view cause);

  const LanePlan plan_;
  const int epoll_;
  const bool is_long_poll_;
  std::deque<Slot> slots_;
  std::vector<Slot*> idle_;
  std::deque<Pause> pauses_;
  std::size_t next_request_ = 0;

  Stopwatch::time_point start_;
  Stopwatch::time_point end_;
  double rate_ = 0;
  RunStats stats_;
};

}  // namespace levee::bench
