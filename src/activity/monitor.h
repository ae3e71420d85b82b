#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "activity/incidents.h"
#include "activity/summary.h"
#include "activity/tracker.h"
#include "base/scope.h"

namespace levee::activity {

// Collects from the tracker once a second. It keeps the names for a few seconds, and the totals for
// long enough that whoever opens the console sees what has just happened.
//
// A metric's label can't hold a name, so the metrics say that something is hot, and the log names
// it.
class Monitor {
 public:
  static constexpr std::size_t kWindowPeriods = 10;
  static constexpr std::size_t kMaxSamples = 300;
  static constexpr std::size_t kMaxNames = 100;

  // The last few seconds, and the incidents up to their end.
  struct Window {
    Sample total;
    std::vector<HotChannel> channels;
    std::vector<HotAccount> accounts;
    std::deque<Incident> incidents;
  };

  Monitor(Tracker& tracker, Loop& loop, Clock& clock, Metrics& metrics);

  // Blocks, so the loops must still be running.
  ~Monitor() { scope_.stop(); }

  // Any thread may call these two. The samples are the latest, oldest first.
  Window window() const;
  std::vector<Sample> samples(std::size_t count) const;

 private:
  // Reports the hottest channel, or the hottest account, in a gauge and in the log.
  struct HottestReporter {
    void report(const std::string& name, double share, double rate, Time now);

    const std::string kind;
    const std::string unit;
    Gauge& share_gauge;
    Time quiet_until;
  };

  Task<> keep_collecting();
  void add(Period period);

  Tracker& tracker_;
  Clock& clock_;

  // These belong to the loop.
  std::deque<Period> periods_;
  IncidentLog incident_log_;
  HottestReporter channel_;
  HottestReporter account_;

  mutable std::mutex mutex_;
  Window window_;
  std::deque<Sample> samples_;

  Scope scope_;
};

}  // namespace levee::activity
