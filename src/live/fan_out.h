#pragma once

#include <deque>
#include <span>
#include <utility>

#include <absl/container/btree_set.h>
#include <absl/container/node_hash_map.h>

#include "live/batch.h"
#include "live/topic.h"

namespace levee::live {

class Inbox;

// Hands batches to the inboxes of one loop, and wakes their listeners. It belongs to that loop.
class FanOut {
 public:
  void add(const Topic& topic, Inbox& inbox) { subscriptions_.emplace(&topic, &inbox); }
  void remove(const Topic& topic, Inbox& inbox) { subscriptions_.erase({&topic, &inbox}); }

  Task<> deliver(const Topic& topic, std::span<const BatchPtr> batches);

  // Resumes a listener in a turn of that tenant.
  //
  // The listeners wait here, and take one place in the run queue between them. So a send to their
  // channel doesn't wait behind a crowd, and the longer a listener waits, the more it writes at
  // once.
  void resume_soon(TenantId tenant, Callback listener);

 private:
  void resume_some(TenantId tenant);

  absl::btree_set<std::pair<const Topic*, Inbox*>> subscriptions_;
  absl::node_hash_map<TenantId, std::deque<Callback>> ready_;
};

}  // namespace levee::live
