#include "erasure/pacer.h"

#include <algorithm>

namespace levee::erasure {
namespace {

// Steps that are quicker than this share a rest, because a timer is coarse.
constexpr Duration kShortestRest = std::chrono::milliseconds(2);
constexpr Duration kLongestRest = std::chrono::seconds(1);

}  // namespace

Pacer::Pacer(Clock& clock, std::stop_token stop)
    : clock_(clock), stop_(std::move(stop)), step_began_(clock.now()) {}

Task<bool> Pacer::rest() {
  const Duration worked = std::chrono::abs(clock_.now() - step_began_);
  if (worked < kShortestRest) {
    co_await yield();
  } else {
    co_await clock_.sleep(std::min(worked, kLongestRest), stop_);
    step_began_ = clock_.now();
  }
  co_return !stop_.stop_requested();
}

}  // namespace levee::erasure
