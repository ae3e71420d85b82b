#include "queue/schedules/schedule_records.h"

#include "base/text.h"
#include "kv/codec.h"
#include "queue/schedules/timetable.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

Result<> check_job_of_schedule(const std::string& account, const NewJob& job) {
  if (job.path.account != account) {
    return invalid("account must be the schedule's, {}, got {}", quote(account),
                   quote(job.path.account));
  }
  if (job.payload.bytes.size() > kMaxSchedulePayloadBytes) {
    return invalid("payload must be at most {} bytes in a schedule, got {}",
                   kMaxSchedulePayloadBytes, job.payload.bytes.size());
  }

  const std::initializer_list<std::pair<std::string_view, bool>> single_use_fields = {
      {"id", !job.id.empty()},
      {"run_at", job.run_at.has_value()},
      {"delay_ms", job.delay != Duration(0)},
      {"expires_at", job.expires_at.has_value()},
      {"debounce", job.debounce.has_value()},
      {"after", !job.after.empty()},
      {"message", job.message.has_value()},
  };
  for (const auto& [field, is_given] : single_use_fields) {
    if (is_given) {
      return invalid("{} can't be given in a schedule", field);
    }
  }
  return check(job);
}

Result<> check_schedule_but_zone(const ScheduleName& name, const ScheduleSettings& settings) {
  LEVEE_TRY(check_name("account", name.account));
  LEVEE_TRY(check_name("id", name.id));
  LEVEE_TRY(check_all_but_zone(settings.timing));
  LEVEE_TRY(check_range("missed", std::to_underlying(settings.missed), 0,
                        std::to_underlying(Missed::kAll)));
  LEVEE_TRY(check_range("overlap", std::to_underlying(settings.overlap), 0,
                        std::to_underlying(Overlap::kAllow)));

  if (const Result<> checked = check_job_of_schedule(name.account, settings.job); !checked) {
    return invalid("job: {}", checked.error().message);
  }
  return {};
}

bool has_possible_times(const ScheduleRecord& schedule) {
  const auto is_possible = [](Time time) { return try_from_unix_ms(to_unix_ms(time)).has_value(); };
  return is_possible(schedule.anchor) && is_possible(schedule.last_run_at.value_or(Time())) &&
         (schedule.next_run == kNever ||
          (is_possible(schedule.next_run) && !schedule.settings.paused));
}

}  // namespace

Result<> check(const ScheduleName& name, const ScheduleSettings& settings) {
  LEVEE_TRY(check_schedule_but_zone(name, settings));
  LEVEE_TRY(load_zone(settings.timing.timezone));
  return {};
}

std::optional<ScheduleRecord> try_decode_schedule(const ScheduleName& name,
                                                  std::string_view value) {
  std::optional<ScheduleRecord> schedule = kv::try_decode<ScheduleRecord>(value);
  if (!schedule || !check_schedule_but_zone(name, schedule->settings) ||
      !has_possible_times(*schedule)) {
    return std::nullopt;
  }
  return schedule;
}

ScheduleRecord decode_schedule(const ScheduleName& name, std::string_view value) {
  std::optional<ScheduleRecord> schedule = try_decode_schedule(name, value);
  if (!schedule) {
    throw kv::Damage(keys::schedule(name));
  }
  return std::move(*schedule);
}

std::optional<ScheduleRecord> load_schedule(kv::Reader& reader, const ScheduleName& name) {
  const kv::Value value = reader.get(keys::schedule(name));
  return value ? std::optional(decode_schedule(name, *value)) : std::nullopt;
}

}  // namespace levee::queue
