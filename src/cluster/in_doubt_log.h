#pragma once

#include <mutex>
#include <set>
#include <vector>

#include "base/clock.h"
#include "cluster/registry.h"

namespace levee::cluster {

// The in-doubt periods of the last days, in memory and in the registry. It belongs to the ring's
// loop, except where a method says otherwise.
class InDoubtLog {
 public:
  InDoubtLog(Registry& registry, const Clock& clock) : registry_(registry), clock_(clock) {}

  // Says that the node's writes from `from` to `to` may have unknown outcomes. For any thread.
  void add(int node_id, Time from, Time to);

  // Writes what has been added to the registry.
  Task<Result<>> flush();

  // Adds the periods that were read from the registry, and erases from it those that no cursor can
  // need any more.
  Task<> merge(std::vector<messages::InDoubtPeriod> stored);

  // The earliest time in a period that isn't in the registry yet, or Time::max().
  Time unwritten_since() const;

  // As messages::ChannelOwnership::in_doubt_periods_at. For any thread.
  std::vector<messages::InDoubtPeriod> at(Time cursor) const;

 private:
  Registry& registry_;
  const Clock& clock_;

  mutable std::mutex mutex_;
  std::set<std::pair<Time, messages::InDoubtPeriod>> written_;  // By the end of their watch.
  std::vector<messages::InDoubtPeriod> unwritten_;
};

}  // namespace levee::cluster
