#include "queue/storage/token_bucket.h"

#include <cmath>

namespace levee::queue {
namespace {

// Keeps a rounding error from adding a whole microsecond.
constexpr double kRoundingSlack = 1e-6;

double microseconds_per_start(const RateLimit& rate) {
  return static_cast<double>(rate.period.count()) / rate.limit;
}

// Capped at the burst, so that lowering a limit leaves no debt from the higher one.
double spent_under(const TokenBucket& bucket, const RateLimit& rate) {
  return std::min<double>(bucket.spent, rate.burst);
}

// When no more than `level` tokens are still spent.
Time drained_to(const TokenBucket& bucket, const RateLimit& rate, double level) {
  const double wait = (spent_under(bucket, rate) - level) * microseconds_per_start(rate);
  if (wait <= kRoundingSlack) {
    return {};
  }
  return bucket.updated_at + Duration(std::llround(std::ceil(wait - kRoundingSlack)));
}

}  // namespace

Time TokenBucket::ready_at(const RateLimit& rate) const {
  return drained_to(*this, rate, rate.burst - 1);
}

Time TokenBucket::full_at(const RateLimit& rate) const {
  return drained_to(*this, rate, 0);
}

void TokenBucket::take(const RateLimit& rate, Time now) {
  const Duration elapsed = std::max(now - updated_at, Duration(0));
  const double regained = elapsed.count() / microseconds_per_start(rate);

  spent = std::max(spent_under(*this, rate) - regained, 0.0) + 1;
  updated_at += elapsed;
}

}  // namespace levee::queue
