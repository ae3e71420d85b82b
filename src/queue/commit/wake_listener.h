#pragma once

#include <cstdint>
#include <deque>
#include <stop_token>
#include <vector>

#include "base/clock.h"
#include "base/signal.h"
#include "kv/kv.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {

// Watches the wake key of a shared database, and collects the notices that servers post to its wake
// logs. It belongs to one loop.
class WakeListener {
 public:
  // Notifies `was_read` each time that it has read the logs.
  WakeListener(kv::Kv& kv, Clock& clock, Signal& was_read)
      : kv_(kv), clock_(clock), was_read_(was_read) {}

  Task<> run(std::stop_token stop);

  bool has_notices() const { return !notices_.empty(); }

  // Returns the notices that have arrived since the last call, except for this server's own.
  std::vector<WakeNotice> take_notices();

  // Records that this server has posted the notice with that ID.
  void note_own_notice(std::uint64_t id);

 private:
  kv::Kv& kv_;
  Clock& clock_;
  Signal& was_read_;
  std::vector<WakeNotice> notices_;
  std::deque<std::uint64_t> own_ids_;  // Newest first.
};

}  // namespace levee::queue
