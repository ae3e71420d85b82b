#include "queue/scheduler/arrivals.h"

namespace levee::queue {

void Arrivals::look() {
  const Arrival latest = selection_.index().last_arrival();
  if (latest == seen_) {
    return;
  }

  const bool had_none = cursor_.peek() == nullptr;
  Time start = kNever;
  selection_.for_each_changed(seen_, [&](ReadyList& list) {
    const Arrival after = list.last_resumption > seen_ ? 0 : seen_;
    if (const auto oldest = list.functions.upper_bound(after); oldest != list.functions.end()) {
      cursor_.add(list, after, list.last_change);
      start = std::min(start, std::max(oldest->second->arrived_at, list.resumed_at));
    }
  });

  seen_ = latest;
  if (had_none && start != kNever) {
    start_ = start;
  }
}

KnownFunction* Arrivals::peek() {
  if (KnownFunction* const function = cursor_.peek()) {
    return function;
  }
  look();
  return cursor_.peek();
}

}  // namespace levee::queue
