#pragma once

#include <memory>
#include <vector>

#include "queue/scheduler/function_index.h"

namespace levee::queue {

// Goes through stretches of ready lists, from the newest arrival to the oldest. Its size depends on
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
  struct Stretch {
    std::shared_ptr<ReadyList> list;
    Arrival after = 0;
    Arrival newest = 0;
  };

  static constexpr std::size_t kSpareStretches = 64;

  void shorten_first(Arrival newest);
  void merge_stretches();

  FunctionIndex& index_;
  std::vector<Stretch> stretches_;  // A heap, with the newest first.
  std::size_t merge_at_ = kSpareStretches;
};

}  // namespace levee::queue
