#pragma once

#include <mutex>
#include <set>
#include <vector>

#include "base/clock.h"
#include "cluster/registry.h"

namespace levee::cluster {

// The doubts of the last days, in memory and in the registry. It belongs to the ring's loop, except
// where a method says otherwise.
class DoubtLog {
 public:
  DoubtLog(Registry& registry, const Clock& clock) : registry_(registry), clock_(clock) {}

  // Says that the node's writes from `from` to `to` may have unknown outcomes. For any thread.
  void add(int node_id, Time from, Time to);

  // Writes what has been added to the registry.
  Task<Result<>> flush();

  // Takes in what the registry holds, and erases from it what no cursor can need any more.
  Task<> merge(std::vector<messages::Doubt> stored);

  // The earliest time in a doubt that isn't in the registry yet, or Time::max().
  Time unwritten_since() const;

  // As messages::Ownership::doubts_at. For any thread.
  std::vector<messages::Doubt> at(Time cursor) const;

 private:
  Registry& registry_;
  const Clock& clock_;

  mutable std::mutex mutex_;
  std::set<std::pair<Time, messages::Doubt>> written_;  // By the end of their watch.
  std::vector<messages::Doubt> unwritten_;
};

}  // namespace levee::cluster
