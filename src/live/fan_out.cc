#include "live/fan_out.h"

#include "live/inbox.h"

namespace levee::live {
namespace {

// Each writes to its socket, so together they take about a quantum of the run queue.
constexpr int kResumedAtOnce = 16;

}  // namespace

Task<> FanOut::deliver(const Topic& topic, std::span<const BatchPtr> batches) {
  for (auto next = subscriptions_.lower_bound({&topic, nullptr});
       next != subscriptions_.end() && next->first == &topic; ++next) {
    next->second->push(batches);
  }
  co_return;
}

void FanOut::resume_soon(TenantId tenant, Callback listener) {
  const auto [entry, is_first] = ready_.try_emplace(tenant);
  entry->second.push_back(std::move(listener));
  if (is_first) {
    Loop::current().post(tenant, [this, tenant] { resume_some(tenant); });
  }
}

void FanOut::resume_some(TenantId tenant) {
  std::deque<Callback>& listeners = ready_.at(tenant);
  for (int count = 0; count < kResumedAtOnce && !listeners.empty(); ++count) {
    Callback listener = std::move(listeners.front());
    listeners.pop_front();
    listener();
  }

  if (listeners.empty()) {
    ready_.erase(tenant);
  } else {
    Loop::current().post(tenant, [this, tenant] { resume_some(tenant); });
  }
}

}  // namespace levee::live
