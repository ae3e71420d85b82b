#pragma once

#include <memory>
#include <vector>

#include "queue/scheduler/selection.h"

namespace levee::queue {

// Goes through ranges of ready lists, from the newest arrival to the oldest. Its size depends on
// the number of lists, and not on their lengths. The lists may change between calls.
class Cursor {
 public:
  explicit Cursor(const Selection& selection) : selection_(selection) {}

  // Adds the list's functions that arrived after `after`, and no later than `newest`.
  void add(ReadyList& list, Arrival after, Arrival newest);

  // The next function, or null. It passes over the lists that the selection does, and parked
  // accounts. Their functions will arrive again.
  KnownFunction* peek();

  // Passes the function that `peek` has just returned.
  void pop();

 private:
  struct ArrivalRange {
    std::shared_ptr<ReadyList> list;
    Arrival after = 0;
    Arrival newest = 0;
  };

  static constexpr std::size_t kSpareRanges = 64;

  void shorten_first(Arrival newest);
  void merge_ranges();

  const Selection& selection_;
  std::vector<ArrivalRange> ranges_;  // A heap, with the newest first.
  std::size_t merge_at_ = kSpareRanges;
};

}  // namespace levee::queue
