#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include <absl/container/node_hash_map.h>

#include "base/clock.h"
#include "base/signal.h"

namespace levee {

// Request coalescing: equal reads on one loop share one query.
//
// This is single flight, except that a caller never joins a query that is already running, which
// may have missed a write that was acknowledged just now. Callers that find one running wait for
// the next query, which starts after all of them have arrived.
//
// The first of those callers runs the query for all. A Task always runs to its end, so the others
// are served even if that caller's client has gone.
template <class Value>
class Coalescer {
 public:
  explicit Coalescer(Clock& clock) : clock_(clock) {}

  // `query` takes nothing and returns a Task<Value>. Queries with equal keys must be
  // interchangeable. Queries for a contended key start at least `spacing` apart. A lone reader
  // never waits.
  template <class Query>
  Task<Value> get(const std::string& key, Duration spacing, Query query) {
    const auto [entry, is_free] = keys_.try_emplace(key);
    KeyState& state = entry->second;

    if (const std::shared_ptr<Flight> joined = state.next) {
      co_await joined->finished.wait();
      joined->finished.notify_one();
      co_return *joined->value;
    }

    const auto flight = std::make_shared<Flight>();
    if (!is_free) {
      state.next = flight;
      co_await state.may_start.wait();
      state.next = nullptr;
    }

    const Time started = clock_.now();
    flight->value = co_await query();
    for (int woken = 0; woken < kWokenAtOnce; ++woken) {
      flight->finished.notify_one();
    }

    const bool contended = !is_free || state.next != nullptr;
    const Duration remaining = std::min(spacing, started + spacing - clock_.now());
    if (contended && remaining > Duration(0)) {
      state.pause = clock_.set_alarm(remaining, [this, key] { start_next(key); });
    } else {
      start_next(key);
    }
    co_return *flight->value;
  }

 private:
  // A query wakes only this many of its waiters, and each of them wakes one more. So the loop goes
  // on serving other requests while a large crowd of waiters resumes.
  static constexpr int kWokenAtOnce = 16;

  struct Flight {
    std::optional<Value> value;
    Signal finished;
  };

  // Exists while a key's query runs, and through the pause after it.
  struct KeyState {
    std::shared_ptr<Flight> next;
    Signal may_start;
    std::unique_ptr<Clock::Alarm> pause;
  };

  void start_next(const std::string& key) {
    const auto entry = keys_.find(key);
    if (entry->second.next) {
      entry->second.may_start.notify_one();
    } else {
      keys_.erase(entry);
    }
  }

  Clock& clock_;
  absl::node_hash_map<std::string, KeyState> keys_;
};

}  // namespace levee
