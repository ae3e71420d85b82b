#include "queue/scheduler/overflow.h"

namespace levee::queue {
namespace {

// An average account starts this many jobs in a lap. Its share is rounded to whole jobs, so fewer
// would be less exact, and more would make the last account wait longer.
constexpr double kJobsPerLap = 8;

}  // namespace

void Overflow::add(double rank, double job_cost) {
  if (!next_ && cursor_.peek() == nullptr) {
    next_ = Lap{.level = rank};
  }

  repeat();
  next_->total_job_cost += job_cost;
  ++next_->accounts;
}

void Overflow::repeat() {
  if (!next_) {
    next_ = Lap{.level = next_level()};
  }
  next_->newest = selection_.index().last_arrival();
}

KnownFunction* Overflow::peek() {
  KnownFunction* const function = cursor_.peek();
  if (function != nullptr || !next_) {
    return function;
  }

  begin(*std::exchange(next_, std::nullopt));
  return cursor_.peek();
}

void Overflow::begin(const Lap& lap) {
  level_ = lap.level;
  if (lap.accounts > 0) {
    quantum_ = kJobsPerLap * lap.total_job_cost / static_cast<double>(lap.accounts);
  }
  selection_.for_each_changed(0, [&](ReadyList& list) { cursor_.add(list, 0, lap.newest); });
}

}  // namespace levee::queue
