#include "live/follower.h"

#include "base/offload.h"
#include "live/frames.h"
#include "live/inbox.h"
#include "live/outlet.h"

namespace levee::live {
namespace {

// Reads the feed until it has caught up, and from then on takes its changes from an inbox.
class Follower {
 public:
  Follower(Hub& hub, Listener listener, std::string_view channel, messages::FeedQuery query)
      : hub_(hub),
        listener_(std::move(listener)),
        channel_(channel),
        query_(query),
        inbox_(hub, {.member = listener_.member, .stop = listener_.stop}) {}

  // Without this, `next` must not wait.
  Task<Result<>> subscribe() {
    LEVEE_CO_TRY(co_await outlast_failover(hub_.context(), listener_.stop,
                                           [this] { return inbox_.subscribe(channel_); }));
    co_return co_await check_allowed();
  }

  // Gives the next reply. That is empty only after a stop or `end_wait`, or unless it `may_wait`.
  Task<Result<Frame>> next(bool may_wait) {
    while (true) {
      const bool is_read = is_behind_;
      const Frame reply = LEVEE_CO_TRY(co_await (is_read ? read_feed() : read_inbox()));
      if (reply) {
        co_return reply;
      }
      if (listener_.stop.stop_requested() || (!is_behind_ && (!may_wait || is_wait_over_))) {
        co_return changes_reply(listener_.format, {}, cursor(), /*resync=*/false);
      }
      if (!is_behind_ && inbox_.empty()) {
        co_await inbox_.wait();
      }
    }
  }

  // Sends a reply at once, and then every one that has changes.
  Task<Result<>> watch(Sink& sink) {
    Outlet outlet(hub_, listener_, sink, inbox_);
    for (bool is_first = true;; is_first = false) {
      Frame reply = LEVEE_CO_TRY(co_await next(/*may_wait=*/!is_first));
      outlet.add_frame(std::move(reply));
      LEVEE_CO_TRY(co_await outlet.flush());
    }
  }

  void end_wait() {
    is_wait_over_ = true;
    inbox_.wake();
  }

 private:
  // It is known after the first read.
  Version cursor() const { return query_.after ? query_.after->after() : kBeforeAll; }

  Task<Result<>> check_allowed() {
    if (!LEVEE_CO_TRY(co_await is_allowed(hub_, listener_, channel_))) {
      co_return not_a_member(listener_, channel_);
    }
    co_return Result<>();
  }

  // These two give null if there is nothing to tell.
  Task<Result<Frame>> read_feed() {
    const PagePtr page = LEVEE_CO_TRY(co_await read_for(hub_, listener_, channel_, query_));
    if (!page) {
      co_return not_a_member(listener_, channel_);
    }
    query_.after = messages::Cursor::at(page->cursor);
    is_behind_ = !page->caught_up;

    // Only the client's own cursor can be too old. After that, nothing has had time to expire.
    const bool resync = std::exchange(is_first_read_, false) && page->resync;
    std::vector<const Event*> changes;
    changes.reserve(page->events.size());
    for (const Event& event : page->events) {
      changes.push_back(&event);
    }
    co_return co_await offload(size_bytes(page->events), [&] { return reply_of(changes, resync); });
  }

  Task<Result<Frame>> read_inbox() {
    if (inbox_.take_overflow()) {
      is_behind_ = true;
      LEVEE_CO_TRY(co_await check_allowed());
      co_return nullptr;
    }

    std::vector<BatchPtr> batches;
    inbox_.take(batches);
    std::vector<const Event*> changes;
    for (const BatchPtr& batch : batches) {
      if (batch->notice() != nullptr) {
        LEVEE_CO_TRY(co_await check_allowed());
      } else {
        select_changes(*batch, changes);
      }
    }
    co_return reply_of(changes, /*resync=*/false);
  }

  // What doesn't fit the reply is read from the feed afterwards.
  void select_changes(const Batch& batch, std::vector<const Event*>& changes) {
    for (const Event& event : batch.events) {
      if (!event.is_change() || event.version <= cursor()) {
        continue;
      }
      if (changes.size() == query_.limit) {
        is_behind_ = true;
        return;
      }

      query_.after = messages::Cursor::at(event.version);
      if (event.kind == Event::Kind::kChange || query_.with_updates) {
        changes.push_back(&event);
      }
    }
  }

  Frame reply_of(std::span<const Event* const> changes, bool resync) const {
    if (changes.empty() && !resync) {
      return nullptr;
    }
    hub_.counters().deliveries.Increment(static_cast<double>(changes.size()));
    return changes_reply(listener_.format, changes, cursor(), resync);
  }

  Hub& hub_;
  const Listener listener_;
  const std::string_view channel_;
  messages::FeedQuery query_;
  Inbox inbox_;

  bool is_behind_ = true;
  bool is_first_read_ = true;
  bool is_wait_over_ = false;
};

}  // namespace

Task<Result<Frame>> poll_changes(Hub& hub, Listener listener, std::string_view channel,
                                 messages::FeedQuery query, Duration wait) {
  Follower follower(hub, std::move(listener), channel, query);
  if (wait <= Duration(0)) {
    co_return co_await follower.next(/*may_wait=*/false);
  }

  const CountedListener counted(hub.counters().polls);
  const auto alarm = hub.context().clock.set_alarm(wait, [&follower] { follower.end_wait(); });
  LEVEE_CO_TRY(co_await follower.subscribe());
  co_return co_await follower.next(/*may_wait=*/true);
}

Task<Result<>> watch_changes(Hub& hub, Listener listener, std::string_view channel,
                             messages::FeedQuery query, Sink& sink) {
  const CountedListener counted(hub.counters().watches);
  Follower follower(hub, std::move(listener), channel, query);
  LEVEE_CO_TRY(co_await follower.subscribe());
  co_return co_await follower.watch(sink);
}

}  // namespace levee::live
