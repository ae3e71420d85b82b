#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "live/hub.h"

namespace levee::live {

// One listener's subscriptions, and the batches that wait for it. It belongs to the loop that made
// it, and must outlive its own tasks.
//
// It is bounded. When it overflows it drops all that it has, and its listener must read that from
// the store.
class Inbox {
 public:
  struct Options {
    // It gets the gaps, and the notices about this user. If that is empty it gets neither.
    std::string member;

    // It serves another node, so it gets every notice, and has more room.
    bool is_relay = false;

    // Ends a `wait`.
    std::stop_token stop;
  };

  // The inbox sets these when it subscribes. From then on they are its listener's.
  struct Subscription {
    const Topic* topic = nullptr;
    Version position{};               // The listener has had the changes up to here.
    Version membership = kBeforeAll;  // The version of the membership that it last saw.
  };

  // The keys belong to the topics.
  using Subscriptions = absl::flat_hash_map<std::string_view, Subscription>;

  Inbox(Hub& hub, Options options);
  Inbox(const Inbox&) = delete;
  ~Inbox();

  // It does nothing if there is such a subscription.
  Task<Result<>> subscribe(std::string_view key);
  void unsubscribe(std::string_view key);

  Subscriptions& subscriptions() { return subscriptions_; }

  // Null if there is none. It is valid until the subscriptions change.
  Subscription* find(std::string_view key);

  void push(std::span<const BatchPtr> batches);

  // Call it after each write to the listener. If that has stalled, the inbox overflows, because a
  // message that has waited in it may since have expired or been erased.
  void after_write(Time began);

  bool empty() const { return batches_.empty() && !has_overflowed_; }

  // Moves the batches, oldest first, to `out`, which must be empty.
  void take(std::vector<BatchPtr>& out);

  // Whether batches were dropped. Call it before `take`. From then on they are kept again.
  bool take_overflow() { return std::exchange(has_overflowed_, false); }

  // Returns after the next batch, `wake` or stop. After a batch, the caller works for its tenant.
  Task<> wait();
  void wake() { resume_as(tenant_); }

 private:
  bool wants(const Batch& batch) const;
  std::size_t room() const;
  void overflow();
  void resume_as(TenantId tenant);

  Hub& hub_;
  Loop& loop_ = Loop::current();
  const TenantId tenant_ = current_tenant();
  const Options options_;
  Subscriptions subscriptions_;

  std::vector<BatchPtr> batches_;
  std::size_t bytes_ = 0;
  bool has_overflowed_ = false;

  Callback waiter_;
  const std::shared_ptr<Inbox*> self_ = std::make_shared<Inbox*>(this);
  std::stop_callback<Callback> on_stop_;
};

}  // namespace levee::live
