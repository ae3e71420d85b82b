#include "queue/storage/shared_limits.h"

#include "queue/storage/keys.h"

namespace levee::queue {

bool is_counted(const SharedLimitRecord& record, const FunctionDefaults& defaults) {
  return record.counted_for == defaults.limited_since && !record.cursor;
}

Time next_shared_start(const SharedLimitRecord& record, const FunctionDefaults& defaults) {
  const JobLimits& limits = defaults.shared_limits;
  if (limits.concurrency &&
      (!is_counted(record, defaults) || record.leased >= *limits.concurrency)) {
    return kNever;
  }
  return limits.rate ? record.token_bucket.ready_at(*limits.rate) : Time();
}

SharedLimitRecord& SharedLimits::open(const std::string& function) {
  return records_.open(keys::shared_limit(function));
}

// The function's record is read only for a change, so that an enqueue conflicts with no lease.
void SharedLimits::set_slots(const FunctionPath& path, std::int64_t leased) {
  std::int64_t& slots = slots_.open(keys::shared_slot(path));
  if (slots != leased) {
    open(path.function).leased += leased - slots;
    slots = leased;
  }
}

std::int64_t SharedLimits::slots(const FunctionPath& path) {
  return slots_.open(keys::shared_slot(path));
}

void SharedLimits::save() {
  records_.save();
  slots_.save();
}

}  // namespace levee::queue
