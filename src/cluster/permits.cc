#include "cluster/permits.h"

namespace levee::cluster {
namespace {

using WeakPermit = std::weak_ptr<const messages::WritePermit>;

constexpr Duration kDrainPollEvery = std::chrono::milliseconds(2);

}  // namespace

WeakPermit Permits::issue(messages::WritePermit permit) {
  current_ = std::make_shared<const messages::WritePermit>(permit);
  std::erase_if(issued_, std::mem_fn(&WeakPermit::expired));
  return issued_.emplace_back(current_);
}

Time Permits::oldest_issued_at() {
  for (const WeakPermit& issued : issued_) {
    if (const messages::WritePermitPtr permit = issued.lock()) {
      return permit->issued_at;
    }
  }
  return clock_.now();
}

Task<bool> Permits::drain(SteadyClock::time_point deadline) {
  std::deque<WeakPermit> replaced = issued_;
  if (current_) {
    replaced.pop_back();
  }

  while (!std::ranges::all_of(replaced, &WeakPermit::expired)) {
    if (SteadyClock::now() >= deadline) {
      co_return false;
    }
    co_await clock_.sleep(kDrainPollEvery);
  }
  co_return true;
}

}  // namespace levee::cluster
