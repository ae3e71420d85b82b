#include "migration/copy/throttle.h"

#include <algorithm>

namespace levee::migration {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLeastBackOff = 10ms;
constexpr Duration kMostBackOff = 5s;

// Small steps keep a limited rate smooth, and a struggling store from being hit in bursts.
constexpr std::int64_t kStepsASecond = 20;
constexpr std::size_t kBackingOffStepRecords = 1024;

}  // namespace

std::size_t Throttle::step_size(std::size_t wanted) const {
  if (rate_ > 0) {
    wanted = std::min<std::size_t>(wanted, rate_ / kStepsASecond + 1);
  }
  return is_backing_off() ? std::min(wanted, kBackingOffStepRecords) : wanted;
}

Duration Throttle::pause_after(std::size_t records, Duration live_latency, Time now) {
  if (max_latency_ > Duration(0) && live_latency > max_latency_) {
    back_off_ = std::clamp(2 * back_off_, kLeastBackOff, kMostBackOff);
  } else {
    back_off_ = back_off_ > kLeastBackOff ? back_off_ / 2 : Duration(0);
  }

  // The time that the step itself took counts, but idle time saves up no credit beyond that.
  if (rate_ > 0) {
    const Duration cost = Duration(1s) * static_cast<std::int64_t>(records) / rate_;
    next_step_at_ = std::max(next_step_at_ + cost, now);
  }
  return std::max({back_off_, next_step_at_ - now, Duration(0)});
}

}  // namespace levee::migration
