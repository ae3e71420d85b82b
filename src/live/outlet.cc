#include "live/outlet.h"

namespace levee::live {
namespace {

// A timer for each write would cost more than the write, so one ticks throughout.
constexpr Duration kTick = std::chrono::seconds(5);

// How long a write may go on after a stop.
constexpr Duration kLastWrite = std::chrono::milliseconds(500);

}  // namespace

Outlet::Outlet(Hub& hub, const Listener& listener, Sink& sink, Inbox& inbox)
    : hub_(hub),
      listener_(listener),
      sink_(sink),
      inbox_(inbox),
      own_frame_(listener.format),
      alarm_(hub.context().clock.set_alarm(kTick, [this] { on_tick(); })),
      on_stop_(listener.stop, [&loop = Loop::current(), weak = std::weak_ptr(self_)] {
        loop.post([weak] {
          if (const auto self = weak.lock()) {
            (*self)->on_stop();
          }
        });
      }) {}

void Outlet::add(std::string_view channel, const Event& event) {
  own_frame_.add(channel, event, cursor_);
  ++events_;
}

void Outlet::add(const Batch& batch) {
  raise_cursor(batch.cursor);
  add_frame(batch.frame(listener_.format));
  events_ += batch.events.size();
}

void Outlet::add_opening() {
  add_frame(opening_frame(listener_.format, cursor_));
}

void Outlet::add_heartbeat() {
  add_frame(heartbeat_frame(listener_.format, cursor_));
}

void Outlet::add_frame(Frame frame) {
  end_own_frame();
  frames_.push_back(std::move(frame));
}

void Outlet::end_own_frame() {
  if (!own_frame_.empty()) {
    frames_.push_back(own_frame_.take());
  }
}

Task<Result<>> Outlet::flush() {
  if (listener_.stop.stop_requested()) {
    co_return stream_ended();
  }
  end_own_frame();
  if (frames_.empty()) {
    co_return Result<>();
  }

  is_heartbeat_due_ = false;
  writing_since_ = ticks_;
  const Time began = hub_.context().clock.now();
  const bool is_written = co_await sink_.write(frames_);
  inbox_.after_write(began);
  writing_since_.reset();
  frames_.clear();

  if (!is_written) {
    co_return stream_ended();
  }
  hub_.counters().deliveries.Increment(static_cast<double>(std::exchange(events_, 0)));
  co_return Result<>();
}

void Outlet::on_tick() {
  ++ticks_;
  if (writing_since_ && (ticks_ - *writing_since_) * kTick > kLongestWrite) {
    hub_.counters().drops.Increment();
    sink_.abort();
    return;
  }

  if (ticks_ % (kHeartbeatEvery / kTick) == 0) {
    is_heartbeat_due_ = true;
    inbox_.wake();
  }
  alarm_ = hub_.context().clock.set_alarm(kTick, [this] { on_tick(); });
}

void Outlet::on_stop() {
  if (writing_since_) {
    alarm_ = hub_.context().clock.set_alarm(kLastWrite, [this] { sink_.abort(); });
  }
}

}  // namespace levee::live
