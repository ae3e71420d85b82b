#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "base/result.h"

namespace levee::rocks {

// How long a scrub rests before it looks again at what RocksDB is doing.
inline constexpr auto kScrubPollInterval = std::chrono::milliseconds(10);

// Blocks for this long in real time, or fails as soon as a stop is requested.
inline Result<> rest(std::chrono::nanoseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });

  return stop.stop_requested() ? fail(Code::kUnavailable, "the scrub was stopped") : Result<>();
}

}  // namespace levee::rocks
