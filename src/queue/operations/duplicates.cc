#include "queue/operations/duplicates.h"

#include <xxhash.h>

#include "base/text.h"
#include "kv/codec.h"
#include "queue/storage/job_records.h"

namespace levee::queue {
namespace {

// Such an ID names one job of one write, whatever a debounce has since made of its record.
bool is_id_of_own_message(const std::string& id, const NewJob& job) {
  return job.message && id.starts_with(job.message->job_id_prefix());
}

// A debounce may have changed the key.
bool is_in_same_queue(const JobRecord& existing, const NewJob& job) {
  return existing.path() == job.path && (job.debounce || existing.key == job.key);
}

}  // namespace

std::optional<JobName> substitute_name(const NewJob& job) {
  if (job.id.empty() || !job.message || is_id_of_own_message(job.id, job)) {
    return std::nullopt;
  }

  const std::string identity = kv::encode(KeyQueueName{job.path, job.key}) + job.id;
  return JobName{job.path.account, fmt::format("{}{:016x}", job.message->job_id_prefix(),
                                               XXH3_64bits(identity.data(), identity.size()))};
}

// A job that has been given its substitute name keeps it, even if its own ID has become free.
JobName name_for(RoundState& round, const NewJob& job) {
  JobName name{job.path.account, job.id.empty() ? round.make_job_id(job.path.account) : job.id};
  std::optional<JobName> substitute = substitute_name(job);
  if (!substitute) {
    return name;
  }

  const std::optional<JobRecord> existing = load_job(round.transaction(), name);
  const bool is_taken = existing && holds_id(*existing, job) && !is_in_same_queue(*existing, job);
  return std::move(is_taken || load_job(round.transaction(), *substitute) ? *substitute : name);
}

// A cancelled job frees its ID, except for the write that it came with. A debounced job doesn't, or
// a repeat of it would bring an old payload back.
bool holds_id(const JobRecord& existing, const NewJob& job) {
  if (existing.stage != Stage::kCancelled || !existing.debounced_into.empty()) {
    return existing.is_shown();
  }
  return (job.message && existing.message == job.message) ||
         is_id_of_own_message(existing.name.id, job);
}

Result<Enqueued> check_duplicate(const JobRecord& existing, const NewJob& job) {
  if (!is_in_same_queue(existing, job) && !is_id_of_own_message(existing.name.id, job)) {
    return fail(Code::kFailedPrecondition,
                "id {} belongs to a job with environment {}, function {} and key {}", quote(job.id),
                quote(existing.environment), quote(existing.function), quote(existing.key));
  }

  const bool was_debounced = !existing.debounced_into.empty();
  return Enqueued{.id = was_debounced ? existing.debounced_into : existing.name.id,
                  .duplicate = true};
}

}  // namespace levee::queue
