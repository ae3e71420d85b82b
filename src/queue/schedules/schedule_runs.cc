#include "queue/schedules/schedule_runs.h"

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "queue/operations/enqueue.h"
#include "queue/schedules/schedule_records.h"
#include "queue/schedules/timetable.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// A time that is later than this has been missed, whatever held it up.
constexpr Duration kMaxRunLateness = std::chrono::minutes(1);

// A server that has just started may be taking over a shard, while the queue was never down.
constexpr Duration kTakeoverLateness = std::chrono::seconds(10);

constexpr Duration kFullBacklogRetry = std::chrono::seconds(1);
constexpr Duration kMissingZoneRetry = std::chrono::minutes(1);

// A payload of this size is about as much work as the rest of a job.
constexpr std::size_t kPayloadBytesPerWork = 2 << 10;

// The schedule's times from `next_run` up to, but without, the one returned have been missed.
Time end_of_missed_times(const RoundState& round, const ScheduleRecord& schedule) {
  const Duration lateness = round.now() - schedule.next_run;
  const Duration uptime = round.now() - round.started_at();

  if (uptime >= Duration(0) && uptime <= kMaxRunLateness) {
    const bool is_takeover = round.is_shared() && lateness <= kTakeoverLateness;
    const bool would_drop_times = schedule.settings.missed != Missed::kAll;
    return is_takeover && would_drop_times ? schedule.next_run : round.started_at();
  }
  return lateness > kMaxRunLateness ? round.now() : schedule.next_run;
}

// Moves `next_run` past the missed times that aren't to run.
void drop_missed_times(ScheduleRecord& schedule, const Timetable& timetable, Time end) {
  if (schedule.next_run >= end) {
    return;
  }

  if (schedule.settings.missed == Missed::kOnce) {
    schedule.next_run = timetable.last_before(end, schedule.next_run);
  } else if (schedule.settings.missed == Missed::kSkip) {
    schedule.next_run = timetable.next_after(end - Duration(1));
  }
}

bool would_overlap(RoundState& round, const ScheduleName& name, const ScheduleRecord& schedule) {
  if (schedule.settings.overlap == Overlap::kAllow || schedule.last_job_id.empty()) {
    return false;
  }

  const auto last = load_job(round.transaction(), {name.account, schedule.last_job_id});
  return last && !last->has_ended() && last->stage != Stage::kDead;
}

TaskProgress run_due_times(RoundState& round, const ScheduleName& name, ScheduleRecord& schedule,
                           const Timetable& timetable, std::size_t budget) {
  const ScheduleSettings& settings = schedule.settings;
  const Time missed_until = end_of_missed_times(round, schedule);
  drop_missed_times(schedule, timetable, missed_until);

  std::size_t work = 0;
  while (schedule.next_run <= round.now() && work < budget) {
    const Time time = schedule.next_run;
    work += 1 + settings.job.payload.bytes.size() / kPayloadBytesPerWork;

    const bool is_catching_up = settings.missed == Missed::kAll && time < missed_until;
    if (!is_catching_up && would_overlap(round, name, schedule)) {
      schedule.next_run = timetable.next_after(round.now());
      break;
    }

    Result<Enqueued> enqueued = enqueue_scheduled(round, settings.job, {name.id, time});
    if (!enqueued) {
      return {.next_at = round.now() + kFullBacklogRetry, .work = work};
    }
    schedule.last_run_at = time;
    schedule.last_job_id = std::move(enqueued->id);
    schedule.next_run = timetable.next_after(time);
  }
  return {.next_at = schedule.next_run, .work = work};
}

}  // namespace

TaskProgress run_schedule(RoundState& round, const ScheduleName& name, std::size_t budget) {
  std::optional<ScheduleRecord> schedule = load_schedule(round.transaction(), name);
  const Time first = schedule ? schedule->next_run : kNever;
  if (first > round.now()) {
    return {.next_at = first};
  }

  const Result<Timetable> timetable = Timetable::make(schedule->settings.timing, schedule->anchor);
  if (!timetable) {
    spdlog::error("schedule {} of account {} can't run: {}", quote(name.id), quote(name.account),
                  timetable.error().message);
    return {.next_at = round.now() + kMissingZoneRetry};
  }

  TaskProgress progress = run_due_times(round, name, *schedule, *timetable, budget);
  if (schedule->next_run != first) {
    round.transaction().put(keys::schedule(name), kv::encode(*schedule));
  }
  return progress;
}

void prefetch_for_runs(RoundState& round, std::span<const ScheduleName> names) {
  std::vector<std::string> records;
  std::ranges::transform(names, std::back_inserter(records), keys::schedule);
  const std::vector<kv::Value> values = round.transaction().get_many(records);

  std::vector<FunctionPath> paths;
  for (const kv::Value& value : values) {
    const auto schedule = kv::try_decode<ScheduleRecord>(value.value_or(""));
    if (!schedule) {
      continue;
    }

    const FunctionPath& path = paths.emplace_back(schedule->settings.job.path);
    if (schedule->settings.overlap == Overlap::kSkip && !schedule->last_job_id.empty()) {
      records.push_back(keys::job({path.account, schedule->last_job_id}));
    }
  }
  round.prefetch(paths);
  round.transaction().prefetch(std::move(records));
}

}  // namespace levee::queue
