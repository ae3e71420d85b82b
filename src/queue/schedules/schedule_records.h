#pragma once

#include <optional>
#include <string_view>

#include "kv/kv.h"
#include "queue/storage/records.h"

// What makes a schedule valid, as a request and as a record.
namespace levee::queue {

// The job's account must have been filled in. An error names the field, and for `cron` the part of
// it.
Result<> check(const ScheduleName& name, const ScheduleSettings& settings);

// None if the value is damaged. A zone that this server lacks is no damage.
std::optional<ScheduleRecord> try_decode_schedule(const ScheduleName& name, std::string_view value);

// These throw Damage instead.
ScheduleRecord decode_schedule(const ScheduleName& name, std::string_view value);
std::optional<ScheduleRecord> load_schedule(kv::Reader& reader, const ScheduleName& name);

}  // namespace levee::queue
