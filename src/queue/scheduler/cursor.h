#pragma once

#include <memory>
#include <vector>

#include "queue/scheduler/function_index.h"

namespace levee::queue {

// Goes through ranges of ready lists, from the newest arrival to the oldest. Its size depends on
// the number of lists, and not on their lengths. The lists may change between calls.
class Cursor {
 public:
  explicit Cursor(FunctionIndex& index) : index_(index) {}

  // Adds the list's functions that arrived after `after`, and no later than `newest`.
  void add(ReadyList& list, Arrival after, Arrival newest);

  // The next function, or null. It passes over paused lists and parked accounts, whose functions
  // will arrive again.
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

  FunctionIndex& index_;
  std::vector<ArrivalRange> ranges_;  // A heap, with the newest first.
  std::size_t merge_at_ = kSpareRanges;
};

}  // namespace levee::queue
