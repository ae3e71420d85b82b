#include "queue/storage/token_bucket.h"

#include <cmath>

namespace levee::queue {
namespace {

// Keeps a rounding error from adding a whole microsecond.
constexpr double kRoundingSlack = 1e-6;

double microseconds_per_start(const RateLimit& rate) {
  return static_cast<double>(rate.period.count()) / rate.limit;
}

// A limit that was lowered owes nothing for what the higher one allowed.
double spent_under(const Meter& meter, const RateLimit& rate) {
  return std::min<double>(meter.spent, rate.burst);
}

// When no more than `level` starts are still spent.
Time drained_to(const Meter& meter, const RateLimit& rate, double level) {
  const double wait = (spent_under(meter, rate) - level) * microseconds_per_start(rate);
  if (wait <= kRoundingSlack) {
    return {};
  }
  return meter.read_at + Duration(std::llround(std::ceil(wait - kRoundingSlack)));
}

}  // namespace

Time Meter::ready_at(const RateLimit& rate) const {
  return drained_to(*this, rate, rate.burst - 1);
}

Time Meter::rested_at(const RateLimit& rate) const {
  return drained_to(*this, rate, 0);
}

void Meter::charge(const RateLimit& rate, Time now) {
  const Duration elapsed = std::max(now - read_at, Duration(0));
  const double regained = elapsed.count() / microseconds_per_start(rate);

  spent = std::max(spent_under(*this, rate) - regained, 0.0) + 1;
  read_at += elapsed;
}

}  // namespace levee::queue
