#pragma once

#include <cstdint>
#include <optional>

#include "queue/scheduler/cursor.h"
#include "queue/scheduler/selection.h"

namespace levee::queue {

// The waiting accounts that a worker group has no room to track. They are served by deficit round
// robin, which needs no memory for each of them: a cursor makes laps of the group's lists, and an
// account that it meets enters the tree at the lap's level, and may stay until it reaches the
// level of the next lap.
class Overflow {
 public:
  explicit Overflow(const Selection& selection) : selection_(selection), cursor_(selection) {}

  // Notes that a waiting account has left the tree. One of its jobs adds `job_cost` to its rank.
  void add(double rank, double job_cost);

  // Makes sure that another lap follows the one that is under way.
  void repeat();

  // The lap's next function, whose account may be in the tree. Null if no account has overflowed.
  KnownFunction* peek();
  void pop() { cursor_.pop(); }

  // These hold for the function that `peek` has returned.
  double level() const { return level_; }
  double next_level() const { return level_ + quantum_; }

 private:
  struct Lap {
    double level = 0;
    Arrival newest = 0;
    double total_job_cost = 0;
    std::int64_t accounts = 0;
  };

  void begin(const Lap& lap);

  const Selection& selection_;
  Cursor cursor_;
  double level_ = 0;
  double quantum_ = 0;
  std::optional<Lap> next_;
};

}  // namespace levee::queue
