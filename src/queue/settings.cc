#include "queue/settings.h"

#include <cmath>

#include "base/text.h"
#include "queue/job.h"

namespace levee::queue {
namespace {

constexpr double kMinWeight = 0.001;
constexpr double kMaxWeight = 1'000'000;
constexpr double kMaxMultiplier = 100;
constexpr std::int64_t kMaxCount = 1'000'000'000;
constexpr Duration kMinPeriod = std::chrono::milliseconds(1);

// How long a full burst may take to come back. This keeps a token bucket's arithmetic in range.
constexpr Duration kMaxRefill = kMaxDelay;

Result<> check_real(std::string_view field, double value, double least, double most) {
  if (value >= least && value <= most) {
    return {};
  }
  return invalid("{} must be {} to {}, got {}", field, least, most, value);
}

Result<> check_weight(std::optional<double> weight) {
  return check_real("weight", weight.value_or(kDefaultWeight), kMinWeight, kMaxWeight);
}

// `prefix` is what these limits' field names begin with, for error messages.
Result<> check_limits(const std::string& prefix, const JobLimits& limits) {
  LEVEE_TRY(check_range(prefix + "concurrency", limits.concurrency.value_or(1), 1, kMaxCount));
  if (!limits.rate) {
    return {};
  }

  const RateLimit& rate = *limits.rate;
  LEVEE_TRY(check_range(prefix + "rate_limit.limit", rate.limit, 1, kMaxCount));
  LEVEE_TRY(check_ms(prefix + "rate_limit.period_ms", rate.period, kMinPeriod, kMaxRefill));

  const std::int64_t periods = std::min(kMaxRefill / rate.period, kMaxCount);
  return check_range(prefix + "rate_limit.burst", rate.burst, 1,
                     std::min(rate.limit * periods, kMaxCount));
}

Result<> check_backoff(const Backoff& backoff) {
  LEVEE_TRY(check_ms("backoff.initial_ms", backoff.initial, Duration(0), kMaxDelay));
  LEVEE_TRY(check_ms("backoff.max_ms", backoff.max, Duration(0), kMaxDelay));
  LEVEE_TRY(check_real("backoff.multiplier", backoff.multiplier, 1, kMaxMultiplier));
  return check_real("backoff.jitter", backoff.jitter, 0, 1);
}

template <class Setting>
void inherit(std::optional<Setting>& own, const std::optional<Setting>& inherited) {
  if (!own) {
    own = inherited;
  }
}

}  // namespace

Duration Backoff::after(std::int64_t attempt, double random) const {
  const double most = max.count();
  const double growth = std::min(std::pow(multiplier, attempt - 1), most);
  const double plain = std::min(initial.count() * growth, most);
  return Duration(std::llround(std::min(plain * (1 + jitter * random), most)));
}

FunctionSettings FunctionDefaults::applied_to(FunctionSettings own) const {
  inherit(own.weight, defaults.weight);
  inherit(own.limits.concurrency, defaults.limits.concurrency);
  inherit(own.limits.rate, defaults.limits.rate);
  inherit(own.key_limits.concurrency, defaults.key_limits.concurrency);
  inherit(own.key_limits.rate, defaults.key_limits.rate);
  inherit(own.max_attempts, defaults.max_attempts);
  inherit(own.backoff, defaults.backoff);
  inherit(own.timeout, defaults.timeout);
  own.paused = own.paused || defaults.paused || paused;
  return own;
}

Result<> check(const AccountSettings& settings) {
  LEVEE_TRY(check_weight(settings.weight));
  LEVEE_TRY(check_range("max_backlog", settings.max_backlog.value_or(1), 0, kMaxCount));
  return check_limits("", {.concurrency = settings.concurrency});
}

Result<> check(const EnvironmentSettings& settings) {
  return check_weight(settings.weight);
}

Result<> check(const FunctionSettings& settings) {
  LEVEE_TRY(check_weight(settings.weight));
  LEVEE_TRY(check_limits("", settings.limits));
  LEVEE_TRY(check_limits("key_", settings.key_limits));
  LEVEE_TRY(check_range("max_attempts", settings.max_attempts.value_or(1), 1, kMaxAttempts));
  LEVEE_TRY(check_ms("timeout_ms", settings.timeout.value_or(kMinPeriod), kMinPeriod, kMaxTimeout));
  return check_backoff(settings.backoff.value_or(Backoff{}));
}

Result<> check(const FunctionDefaults& settings) {
  LEVEE_TRY(check_limits("", settings.shared_limits));
  return check(settings.defaults);
}

}  // namespace levee::queue
