#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>

#include "base/result.h"
#include "base/time.h"

// What an operator can set. A setting without a value is inherited, or means no limit.
namespace levee::queue {

inline constexpr double kDefaultWeight = 1;
inline constexpr std::int64_t kDefaultMaxAttempts = 5;

// A token bucket that holds `burst` starts, and gains `limit` of them evenly over each period.
struct RateLimit {
  std::int64_t limit = 0;
  Duration period{0};
  std::int64_t burst = 0;

  auto fields(this auto& self) { return std::tie(self.limit, self.period, self.burst); }
  bool operator==(const RateLimit&) const = default;
};

struct Backoff {
  Duration initial = std::chrono::seconds(1);
  Duration max = std::chrono::hours(1);
  double multiplier = 2;
  double jitter = 0.2;

  // The wait after attempt number `attempt` has failed. `random` is a random number from -1 to 1.
  Duration after(std::int64_t attempt, double random) const;

  auto fields(this auto& self) {
    return std::tie(self.initial, self.max, self.multiplier, self.jitter);
  }
  bool operator==(const Backoff&) const = default;
};

// Limits on the jobs of a function together, or on those of each of its keys.
struct JobLimits {
  std::optional<std::int64_t> concurrency;
  std::optional<RateLimit> rate;

  auto fields(this auto& self) { return std::tie(self.concurrency, self.rate); }
  bool operator==(const JobLimits&) const = default;
};

struct AccountSettings {
  std::optional<double> weight;
  std::optional<std::int64_t> concurrency;
  bool paused = false;
  std::optional<std::int64_t> max_backlog;  // Of jobs that are scheduled, ready or blocked.

  static constexpr std::size_t kCommonFields = 3;
  auto fields(this auto& self) {
    return std::tie(self.weight, self.concurrency, self.paused, self.max_backlog);
  }
  bool operator==(const AccountSettings&) const = default;
};

struct EnvironmentSettings {
  std::optional<double> weight;

  auto fields(this auto& self) { return std::tie(self.weight); }
  bool operator==(const EnvironmentSettings&) const = default;
};

struct FunctionSettings {
  std::optional<double> weight;
  JobLimits limits;
  JobLimits key_limits;
  std::optional<std::int64_t> max_attempts;
  std::optional<Backoff> backoff;
  bool paused = false;
  std::optional<Duration> timeout;  // For each attempt.

  static constexpr std::size_t kCommonFields = 6;
  auto fields(this auto& self) {
    return std::tie(self.weight, self.limits, self.key_limits, self.max_attempts, self.backoff,
                    self.paused, self.timeout);
  }
  bool operator==(const FunctionSettings&) const = default;
};

// What holds for a function in every account and environment.
struct FunctionDefaults {
  FunctionSettings defaults;
  bool paused = false;

  JobLimits shared_limits;  // On all the accounts of a tier together.

  // When the shared concurrency last went from none to a limit. Slots aren't counted without one,
  // so a tier counts them again when this changes. The queue sets it, and an edit can't.
  Time limited_since;

  bool has_shared_limits() const { return shared_limits.concurrency || shared_limits.rate; }

  // A tenant's own settings, with the gaps filled from the defaults. A pause on either side wins.
  FunctionSettings applied_to(FunctionSettings own) const;

  static constexpr std::size_t kCommonFields = 2;
  auto fields(this auto& self) {
    return std::tie(self.defaults, self.paused, self.shared_limits, self.limited_since);
  }
  bool operator==(const FunctionDefaults&) const = default;
};

Result<> check(const AccountSettings& settings);
Result<> check(const EnvironmentSettings& settings);
Result<> check(const FunctionSettings& settings);
Result<> check(const FunctionDefaults& settings);

// Changes some settings, or refuses to. It runs inside a transaction, perhaps more than once.
template <class Settings>
using Edit = std::function<Result<>(Settings&)>;

// Leaves the settings as they were if the edit refuses, or if its result is invalid.
template <class Settings>
Result<> apply_edit(const Edit<Settings>& edit, Settings& settings) {
  Settings edited = settings;
  LEVEE_TRY(edit(edited));
  LEVEE_TRY(check(edited));
  settings = edited;
  return {};
}

}  // namespace levee::queue
