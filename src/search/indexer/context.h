#pragma once

#include "base/scope.h"
#include "search/indexer/indexer.h"

namespace levee::search {

// What the parts of an Indexer share. All their state belongs to the loop `home`, unless a part
// says otherwise.
struct IndexerContext {
  IndexerContext(messages::Service& service, Index& written, Loops& all_loops, Clock& time,
                 Metrics& metrics, IndexerOptions chosen);

  bool is_stopping() const { return scope.token().stop_requested(); }

  // For work that is retried. It counts a failure, and logs it if it is the first for a while.
  void report(const Result<>& outcome);

  messages::Service& messages;
  Index& index;
  Loops& loops;
  Loop& home;
  Clock& clock;
  const IndexerOptions options;
  Scope scope;

  Counter& indexed_messages;
  Counter& failures;
  Gauge& accounts_catching_up;
  Time last_failure = Time::min();
};

// Gives the waits between the attempts at something that keeps failing.
class RetryDelay {
 public:
  Duration next() { return std::exchange(delay_, std::min(2 * delay_, kLongest)); }
  void reset() { delay_ = kFirst; }

 private:
  static constexpr Duration kFirst = std::chrono::milliseconds(100);
  static constexpr Duration kLongest = std::chrono::seconds(3);

  Duration delay_ = kFirst;
};

inline Failure indexer_stopped() {
  return fail(Code::kUnavailable, "the search indexer has stopped");
}

}  // namespace levee::search
