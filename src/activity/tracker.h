#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "activity/active_leases.h"
#include "activity/period.h"
#include "base/clock.h"
#include "base/loop.h"
#include "base/metrics.h"

namespace levee::activity {

// Counts what a node does, by channel and by account. Each loop keeps its own counts, so counting a
// request costs one hash lookup and no lock. Call it only from the loops.
class Tracker {
 public:
  struct GrantedLease {
    std::string_view token;
    std::string_view account;
    Time due;
    Time expires;
  };

  Tracker(Loops& loops, Clock& clock, Metrics& metrics);

  // What the caller's loop has counted since the last `collect`.
  Period& local() { return *periods_[Loop::current().index()]; }

  void lease_granted(const GrantedLease& lease);
  void lease_extended(std::string_view token, Duration from_now);

  // `outcome` says whether its job was completed, or failed, or neither.
  void lease_ended(std::string_view token, AccountTally outcome);

  // All that has happened since the last call. One caller at a time.
  Task<Period> collect();

 private:
  Task<Period> take_local();

  Loops& loops_;
  Clock& clock_;
  Histogram& wait_seconds_;
  Histogram& run_seconds_;
  Gauge& leases_held_;

  std::vector<std::unique_ptr<Period>> periods_;
  ActiveLeases leases_;
  Time collected_at_;
};

}  // namespace levee::activity
