#pragma once

#include <optional>
#include <utility>

#include "queue/scheduler/cursor.h"
#include "queue/scheduler/selection.h"

namespace levee::queue {

// The functions that have become ready, and that a worker group has yet to take in. The group finds
// them by itself, so a function that becomes ready costs the groups nothing until they look.
class Arrivals {
 public:
  explicit Arrivals(const Selection& selection) : selection_(selection), cursor_(selection) {}

  // Finds the functions that have arrived since the last look.
  void look();

  // The newest that has been found, or null. It looks only if there is none.
  KnownFunction* peek();
  void pop() { cursor_.pop(); }

  // If a look has ended a time without arrivals, returns when the first of them came. It returns
  // each such time once.
  std::optional<Time> take_start() { return std::exchange(start_, std::nullopt); }

 private:
  const Selection& selection_;
  Cursor cursor_;
  Arrival seen_ = 0;
  std::optional<Time> start_;
};

}  // namespace levee::queue
