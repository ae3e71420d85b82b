#pragma once

#include <atomic>
#include <memory>
#include <stop_token>

#include "base/loop.h"
#include "base/metrics.h"
#include "base/signal.h"
#include "cluster/view.h"

namespace levee::cluster {

// Holds the current View, and wakes whoever waits for it to change.
class ViewPublisher {
 public:
  // `loop` is the ring's.
  ViewPublisher(Loop& loop, Clock& clock, Metrics& metrics);

  // For any thread.
  std::shared_ptr<const View> current() const { return view_.load(); }

  // Fills in the view's stop tokens, and makes it the current one. Call it on the ring's loop.
  void publish(View next);

  // Waits until the view is no longer `seen`, and gives false if it still is at `deadline`. For any
  // loop.
  Task<bool> changed(std::shared_ptr<const View> seen, SteadyClock::time_point deadline);

 private:
  Loop& loop_;
  Clock& clock_;
  Gauge& members_up_;

  std::atomic<std::shared_ptr<const View>> view_;
  Signal published_;
  std::stop_source owners_changed_;
  std::stop_source queue_moved_;
};

}  // namespace levee::cluster
