#pragma once

#include <atomic>

#include "base/time.h"

namespace levee::migration {

// A moving average of how long live calls to the store take. Thread-safe; a race may lose a sample,
// which is harmless.
class LiveLatency {
 public:
  void add(Time start, Time end) {
    constexpr int kSamplesAveraged = 8;
    const Duration before = recent(end);
    average_ = before + (end - start - before) / kSamplesAveraged;
    last_sample_ = end;
  }

  // Zero when there is no traffic to protect.
  Duration recent(Time now) const {
    return now - last_sample_.load() > std::chrono::seconds(2) ? Duration(0) : average_.load();
  }

 private:
  std::atomic<Duration> average_{};
  std::atomic<Time> last_sample_{};
};

}  // namespace levee::migration
