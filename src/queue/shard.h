#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <random>
#include <stop_token>

#include "base/clock.h"
#include "base/metrics.h"
#include "base/signal.h"
#include "queue/books.h"
#include "queue/kv.h"
#include "queue/scanner.h"

namespace levee::queue {

// Runs one shard's writes in rounds. A round is one transaction that holds the steps which gathered
// during the round before, so the busier the shard, the more requests share a commit.
//
// It belongs to one loop. A round's body runs on the engine's thread, and while it does, the loop
// leaves the scanner and that round's steps alone.
class Shard {
 public:
  // Runs on the engine's thread, and again if the round has to be repeated.
  using Step = std::function<void(Books&)>;

  Shard(ShardId id, Kv& kv, Clock& clock, Metrics& metrics, std::uint64_t seed);

  // Runs rounds until the stop, and then finishes those that were asked for.
  Task<> run(std::stop_token stop);

  // Returns when the step's round has committed. Steps run in order of arrival.
  Task<Result<>> submit(Step step);

  // Returns false after the timeout or on a stop, and true once that fleet may have work.
  Task<bool> wait_for_work(const Scanner::Selection& fleet, Duration timeout, std::stop_token stop);

  // Has the scanner look at every function again, before the next round.
  void rescan();

 private:
  struct Request {
    Step step;
    Result<>* result = nullptr;
    Callback resume;
  };

  struct EventCounter {
    std::int64_t Events::* event;
    Counter* counter;
  };

  Task<> run_rounds(std::stop_token stop);
  Task<> follow_bell(std::stop_token stop);
  Task<Result<>> read_pointers();
  Task<> run_round();
  void call_waiters(Time now);
  void answer(std::size_t count, const Result<>& result);

  const ShardId id_;
  Kv& kv_;
  Clock& clock_;
  std::mt19937_64 random_;
  Scanner scanner_;

  std::deque<Request> inbox_;
  std::deque<Request> admitted_;  // This round's steps, then those that it had no room for.
  std::map<Scanner::Selection, Signal> waiters_;
  Signal activity_;

  bool needs_rescan_ = true;
  bool has_stopped_ = false;
  Time swept_until_;
  Time next_sweep_;

  Counter& rounds_;
  std::vector<EventCounter> event_counters_;
};

}  // namespace levee::queue
