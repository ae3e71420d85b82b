#pragma once

#include <cstddef>
#include <functional>

#include "base/metrics.h"
#include "live/network.h"
#include "messages/service.h"

namespace levee::live {

// What the parts of live updates work with. All of it must outlive them.
struct Context {
  messages::Service& messages;
  Network& network;
  Loops& loops;
  Clock& clock;
  Metrics& metrics;
};

// Calls `work` with each index below `count`, at most `width` at a time, until one fails. Unlike
// `run_bounded`, it holds no task before its start.
Task<Result<>> for_each_index(std::size_t count, std::size_t width,
                              std::function<Task<Result<>>(std::size_t)> work);

// In a ring, repeats `attempt` while it is unavailable, for as long as a change of owner takes.
template <class Attempt>
std::invoke_result_t<Attempt> outlast_failover(const Context& context, std::stop_token stop,
                                               Attempt attempt) {
  constexpr Duration kPause = std::chrono::milliseconds(100);
  const Time deadline = context.clock.now() + std::chrono::seconds(8);

  while (true) {
    auto result = co_await attempt();
    if (result || result.error().code != Code::kUnavailable || !context.network.is_shared() ||
        stop.stop_requested() || context.clock.now() >= deadline) {
      co_return result;
    }
    co_await context.clock.sleep(kPause, stop);
  }
}

}  // namespace levee::live
