#include "queue/schedules/schedules.h"

#include <absl/strings/escaping.h>

#include "base/bytes.h"
#include "base/text.h"
#include "queue/schedules/timetable.h"
#include "queue/storage/keys.h"
#include "queue/storage/tasks.h"

namespace levee::queue {
namespace {

// At least what a schedule adds to a reply beyond the size of its record.
constexpr std::size_t kReplyBytesPerSchedule = 512;

Failure no_such_schedule(const ScheduleName& name) {
  return fail(Code::kNotFound, "account {} has no schedule {}", quote(name.account),
              quote(name.id));
}

// Returns whether a repair had set aside a damaged schedule of that name.
bool erase_if_set_aside(kv::Transaction& transaction, const ScheduleName& name) {
  const std::string key = keys::set_aside(keys::schedule(name));
  const bool exists = transaction.get(key).has_value();
  if (exists) {
    transaction.erase(key);
  }
  return exists;
}

TaskName task_of_schedule(const ScheduleName& name) {
  return {name.account, TaskKind::kRunSchedule, name.id};
}

void store_with_task(RoundState& round, const ScheduleName& name, const ScheduleRecord& schedule) {
  round.transaction().put(keys::schedule(name), kv::encode(schedule));
  if (schedule.next_run == kNever) {
    erase_task(round.transaction(), round.timers(), task_of_schedule(name));
  } else {
    set_task(round.transaction(), round.timers(), task_of_schedule(name),
             std::max(schedule.next_run, round.now()));
  }
}

std::vector<Time> next_runs_of(const ScheduleRecord& schedule, Time from) {
  const Result<Timetable> timetable = Timetable::make(schedule.settings.timing, schedule.anchor);

  std::vector<Time> times;
  while (timetable && times.size() < kNextRunsShown) {
    from = timetable->next_after(from);
    if (from == kNever) {
      break;
    }
    times.push_back(from);
  }
  return times;
}

Schedule to_client_schedule(ScheduleName name, ScheduleRecord schedule, Time from) {
  std::vector<Time> next_runs = next_runs_of(schedule, from);
  return {.name = std::move(name),
          .settings = std::move(schedule.settings),
          .next_runs = std::move(next_runs),
          .last_run_at = schedule.last_run_at,
          .last_job_id = std::move(schedule.last_job_id)};
}

Result<> change_settings(ScheduleRecord& schedule, const ScheduleSettings& settings, Time now) {
  if (schedule.settings.timing != settings.timing) {
    schedule.anchor = std::chrono::floor<std::chrono::milliseconds>(now);
    schedule.next_run = kNever;
  }
  schedule.settings = settings;

  if (settings.paused) {
    schedule.next_run = kNever;
  } else if (schedule.next_run == kNever) {
    // The last run may have been on a server whose clock is ahead.
    const Timetable timetable = LEVEE_TRY(Timetable::make(settings.timing, schedule.anchor));
    schedule.next_run = timetable.next_after(std::max(now, schedule.last_run_at.value_or(now)));
  }
  return {};
}

}  // namespace

Result<Schedule> put_schedule(RoundState& round, const ScheduleName& name,
                              const ScheduleSettings& settings) {
  std::optional<ScheduleRecord> stored = load_schedule(round.transaction(), name);
  const bool is_new = !stored;
  ScheduleRecord schedule = std::move(stored).value_or(ScheduleRecord());
  LEVEE_TRY(change_settings(schedule, settings, round.now()));

  if (is_new) {
    std::int64_t& count = round.account(name.account).job_counts.schedules;
    if (count >= kMaxSchedulesPerAccount) {
      return fail(Code::kResourceExhausted, "account {} has {} schedules, and can have no more",
                  quote(name.account), count);
    }
    ++count;
    erase_if_set_aside(round.transaction(), name);
  }

  store_with_task(round, name, schedule);
  return to_client_schedule(name, std::move(schedule), round.now());
}

Result<> delete_schedule(RoundState& round, const ScheduleName& name) {
  if (!round.transaction().get(keys::schedule(name))) {
    return erase_if_set_aside(round.transaction(), name) ? Result<>() : no_such_schedule(name);
  }

  std::int64_t& count = round.account(name.account).job_counts.schedules;
  if (count <= 0) {
    throw kv::Damage(keys::job_counts(name.account), "a schedule isn't in its account's counts");
  }
  --count;

  round.transaction().erase(keys::schedule(name));
  erase_task(round.transaction(), round.timers(), task_of_schedule(name));
  return {};
}

void restore_schedule(RoundState& round, const ScheduleName& name, const ScheduleRecord& schedule) {
  ++round.account(name.account).job_counts.schedules;
  store_with_task(round, name, schedule);
}

Result<Schedule> read_schedule(kv::Reader& reader, const ScheduleName& name, Time from) {
  std::optional<ScheduleRecord> schedule = load_schedule(reader, name);
  if (!schedule) {
    return no_such_schedule(name);
  }
  return to_client_schedule(name, std::move(*schedule), from);
}

Result<Page<Schedule>> read_schedules(kv::Reader& reader, const ScheduleQuery& query, Time now) {
  const std::string prefix = keys::schedules(query.account);
  const std::string start = LEVEE_TRY(start_of_page(query.page));

  Page<Schedule> page;
  std::size_t bytes = 0;
  reader.for_each({prefix + start, prefix_end(prefix)}, [&](const kv::KeyValue& row) {
    const ScheduleName name = keys::schedule_of(row.key);
    bytes += row.key.size() + row.value.size() + kReplyBytesPerSchedule;
    if (std::ssize(page.items) == query.page.limit || bytes > kMaxReplyBytes) {
      page.cursor = absl::WebSafeBase64Escape(name.id);
      return false;
    }

    page.items.push_back(
        to_client_schedule(name, decode_schedule(name, row.value), query.from.value_or(now)));
    return true;
  });
  return page;
}

}  // namespace levee::queue
