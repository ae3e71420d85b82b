#include "live/inbox.h"

namespace levee::live {
namespace {

// A batch counts both its encodings twice, so this is about 1 MiB on the wire.
constexpr std::size_t kInboxBytes = 4 << 20;
constexpr std::size_t kInboxBytesWhenShort = 32 << 10;
constexpr std::size_t kRelayInboxBytes = 32 << 20;

constexpr Duration kStalledWrite = std::chrono::seconds(1);

}  // namespace

Inbox::Inbox(Hub& hub, Options options)
    : hub_(hub),
      options_(std::move(options)),
      on_stop_(options_.stop, [&loop = loop_, weak = std::weak_ptr(self_)] {
        loop.post([weak] {
          if (const auto self = weak.lock()) {
            (*self)->wake();
          }
        });
      }) {}

Inbox::~Inbox() {
  std::vector<const Topic*> topics;
  topics.reserve(subscriptions_.size());
  for (const auto& [key, subscription] : subscriptions_) {
    hub_.fan_out(loop_).remove(*subscription.topic, *this);
    topics.push_back(subscription.topic);
  }
  hub_.release(topics);
}

Task<Result<>> Inbox::subscribe(std::string_view key) {
  if (subscriptions_.contains(key)) {
    co_return Result<>();
  }

  const Topic* topic = LEVEE_CO_TRY(
      co_await hub_.acquire(key, options_.is_relay ? Requester::kPeer : Requester::kListener));
  if (!subscriptions_.try_emplace(topic->key, Subscription{topic, topic->position}).second) {
    hub_.release({&topic, 1});
  }
  hub_.fan_out(loop_).add(*topic, *this);
  co_return Result<>();
}

void Inbox::unsubscribe(std::string_view key) {
  if (const auto entry = subscriptions_.extract(key)) {
    const Topic* topic = entry.mapped().topic;
    hub_.fan_out(loop_).remove(*topic, *this);
    hub_.release({&topic, 1});
  }
}

Inbox::Subscription* Inbox::find(std::string_view key) {
  const auto found = subscriptions_.find(key);
  return found == subscriptions_.end() ? nullptr : &found->second;
}

void Inbox::push(std::span<const BatchPtr> batches) {
  for (const BatchPtr& batch : batches) {
    if (has_overflowed_ || !wants(*batch)) {
      continue;
    }

    bytes_ += batch->hold.bytes();
    if (!batches_.empty() && bytes_ > room()) {
      overflow();
    } else {
      batches_.push_back(batch);
    }
    resume_as(current_tenant());
  }
}

void Inbox::overflow() {
  batches_ = {};
  bytes_ = 0;
  has_overflowed_ = true;
  hub_.counters().overflows.Increment();
}

void Inbox::after_write(Time began) {
  if (!batches_.empty() && hub_.context().clock.now() - began > kStalledWrite) {
    overflow();
  }
}

bool Inbox::wants(const Batch& batch) const {
  const Event* notice = batch.notice();
  if (notice == nullptr || options_.is_relay) {
    return true;
  }
  return !options_.member.empty() &&
         (notice->kind == Event::Kind::kGap || notice->user == options_.member);
}

std::size_t Inbox::room() const {
  if (options_.is_relay) {
    return kRelayInboxBytes;
  }
  return hub_.memory().is_short() ? kInboxBytesWhenShort : kInboxBytes;
}

void Inbox::take(std::vector<BatchPtr>& out) {
  out.swap(batches_);
  bytes_ = 0;
}

// Unlike `suspend`, this leaves the tenant to whoever resumes the task.
Task<> Inbox::wait() {
  co_await Suspension([this](Continuation continuation) { waiter_ = std::move(continuation); });
}

void Inbox::resume_as(TenantId tenant) {
  if (waiter_) {
    hub_.fan_out(loop_).resume_soon(tenant, std::exchange(waiter_, nullptr));
  }
}

}  // namespace levee::live
