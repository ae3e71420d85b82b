#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "base/tenant.h"

namespace levee {

// Divides a resource equally among tenants by deficit round robin. Not thread-safe.
//
// Each tenant's items wait in order. In its turn a tenant gets one quantum of credit, and is served
// until that is spent. An item's cost may be charged after the item has run, and a tenant in debt
// misses turns until it has paid. So a quiet tenant waits for about one quantum or one item of each
// busy tenant, however many items those have waiting.
template <class Item>
class FairQueue {
 public:
  struct Entry {
    TenantId tenant;
    Item item;
  };

  // The quantum and the costs are in any one unit, such as bytes or nanoseconds.
  explicit FairQueue(std::int64_t quantum) : quantum_(quantum) {}

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }

  std::size_t size_of(TenantId tenant) const {
    const auto flow = by_tenant_.find(tenant);
    return flow == by_tenant_.end() ? 0 : flow->second->items.size();
  }

  void push(TenantId tenant, Item item) {
    flow_of(tenant).items.push_back(std::move(item));
    ++size_;
  }

  // The item that `pop` would return. The queue must not be empty.
  const Item& peek() { return advance(any_tenant).items.front(); }

  Entry pop() { return pop(any_tenant); }

  // Passes over the tenants that aren't eligible. One that is must have an item.
  template <class IsEligible>
  Entry pop(IsEligible is_eligible) {
    Flow& flow = advance(is_eligible);
    Entry entry{flow.tenant, std::move(flow.items.front())};
    flow.items.pop_front();
    --size_;
    return entry;
  }

  void charge(TenantId tenant, std::int64_t cost) { flow_of(tenant).credit -= cost; }

 private:
  // Exists while its tenant has items or debt.
  struct Flow {
    TenantId tenant;
    std::int64_t credit;
    std::list<Item> items;
  };

  static bool any_tenant(TenantId /*tenant*/) { return true; }

  Flow& flow_of(TenantId tenant) {
    if (!turns_.empty() && turns_.front().tenant == tenant) {
      return turns_.front();
    }

    const auto [flow, is_new] = by_tenant_.try_emplace(tenant);
    if (is_new) {
      flow->second = turns_.emplace(turns_.end(), tenant, quantum_);
    }
    return *flow->second;
  }

  // Moves on to the first flow that can be served.
  template <class IsEligible>
  Flow& advance(IsEligible is_eligible) {
    while (true) {
      Flow& flow = turns_.front();
      if (flow.credit <= 0) {
        flow.credit += quantum_;
      } else if (flow.items.empty()) {
        by_tenant_.erase(flow.tenant);
        turns_.pop_front();
        continue;
      } else if (is_eligible(flow.tenant)) {
        return flow;
      }
      turns_.splice(turns_.end(), turns_, turns_.begin());
    }
  }

  const std::int64_t quantum_;
  std::size_t size_ = 0;
  std::list<Flow> turns_;
  absl::flat_hash_map<TenantId, typename std::list<Flow>::iterator> by_tenant_;
};

}  // namespace levee
