#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include <absl/container/node_hash_map.h>

#include "base/clock.h"
#include "base/signal.h"

namespace levee {

// Lets equal reads on one loop share a query.
//
// A query that is under way may have missed a write that was acknowledged just now, so nobody joins
// it. Those who find one gather for the next, which starts after all of them have arrived.
//
// The first of a gathering runs the query, and a Task always runs to its end, so it makes no
// difference to the others if that one's client has gone.
template <class Value>
class Coalescer {
 public:
  explicit Coalescer(Clock& clock) : clock_(clock) {}

  // `query` takes nothing and returns a Task<Value>. Those with equal keys must be interchangeable.
  // Queries for a contended key start at least `spacing` apart. A lone reader never waits.
  template <class Query>
  Task<Value> get(const std::string& key, Duration spacing, Query query) {
    const auto [place, is_free] = lines_.try_emplace(key);
    Line& line = place->second;

    if (const std::shared_ptr<Flight> joined = line.next) {
      co_await joined->landed.wait();
      joined->landed.notify_one();
      co_return *joined->value;
    }

    const auto flight = std::make_shared<Flight>();
    if (!is_free) {
      line.next = flight;
      co_await line.freed.wait();
      line.next = nullptr;
    }

    const Time started = clock_.now();
    flight->value = co_await query();
    for (int woken = 0; woken < kAwakeAtOnce; ++woken) {
      flight->landed.notify_one();
    }

    const bool contended = !is_free || line.next != nullptr;
    const Duration rest = std::min(spacing, started + spacing - clock_.now());
    if (contended && rest > Duration(0)) {
      line.pause = clock_.set_alarm(rest, [this, key] { hand_over(key); });
    } else {
      hand_over(key);
    }
    co_return *flight->value;
  }

 private:
  // Each who wakes passes the word to one more, so the loop goes on serving others among a herd.
  static constexpr int kAwakeAtOnce = 16;

  struct Flight {
    std::optional<Value> value;
    Signal landed;
  };

  // Exists while a key's query runs, and through the pause after it.
  struct Line {
    std::shared_ptr<Flight> next;
    Signal freed;
    std::unique_ptr<Clock::Alarm> pause;
  };

  void hand_over(const std::string& key) {
    const auto place = lines_.find(key);
    if (place->second.next) {
      place->second.freed.notify_one();
    } else {
      lines_.erase(place);
    }
  }

  Clock& clock_;
  absl::node_hash_map<std::string, Line> lines_;
};

}  // namespace levee
