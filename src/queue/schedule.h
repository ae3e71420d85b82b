#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "queue/job.h"

namespace levee::queue {

inline constexpr std::size_t kMaxSchedulePayloadBytes = 64 << 10;
inline constexpr std::int64_t kMaxSchedulesPerAccount = 1'000'000;
inline constexpr Duration kMinScheduleInterval = std::chrono::milliseconds(100);
inline constexpr std::size_t kNextRunsShown = 5;

struct ScheduleName {
  std::string account;
  std::string id;
};

// When a schedule runs. It has either `cron` or `every`.
struct Timing {
  std::string cron;
  std::optional<Duration> every;
  std::string timezone = "UTC";

  auto fields(this auto& self) { return std::tie(self.cron, self.every, self.timezone); }
  bool operator==(const Timing&) const = default;
};

// What to do about the times that passed while the queue was down.
enum class Missed { kOnce, kSkip, kAll };

// What to do about a time that comes while the last job waits or runs.
enum class Overlap { kSkip, kAllow };

// What a client says about a schedule.
struct ScheduleSettings {
  Timing timing;
  NewJob job;  // An empty account means the schedule's, and any other is refused.
  bool paused = false;
  Missed missed = Missed::kOnce;
  Overlap overlap = Overlap::kSkip;

  auto fields(this auto& self) {
    return std::tie(self.timing, self.job, self.paused, self.missed, self.overlap);
  }
};

struct Schedule {
  ScheduleName name;
  ScheduleSettings settings;
  std::vector<Time> next_runs;
  std::optional<Time> last_run_at;
  std::string last_job_id;
};

}  // namespace levee::queue
