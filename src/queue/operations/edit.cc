#include "queue/operations/edit.h"

#include "base/text.h"
#include "queue/operations/transitions.h"
#include "queue/storage/job_records.h"

namespace levee::queue {
namespace {

Result<> check_editable(const JobRecord& job) {
  if (job.stage == Stage::kWaiting || job.stage == Stage::kBlocked) {
    return {};
  }

  std::string_view state = "has ended";
  if (!job.has_ended()) {
    state = job.stage == Stage::kLeased ? "is running" : "is dead";
  }
  return fail(Code::kFailedPrecondition, "job {} {}, and only one that waits can be changed",
              quote(job.name.id), state);
}

}  // namespace

Result<Job> edit_job(RoundState& round, const JobName& name, const JobEdit& edit) {
  std::optional<JobRecord> found = load_job(round.transaction(), name);
  if (!found || !found->is_shown()) {
    return no_such_job(round.transaction(), name);
  }
  JobRecord& job = *found;
  LEVEE_TRY(check_editable(job));

  const Time due = edit.delay ? round.now() + *edit.delay : edit.run_at.value_or(job.due);
  const auto priority = static_cast<std::uint8_t>(edit.priority.value_or(job.priority));
  const bool keeps_place = due == job.due && priority == job.priority;

  // Its bundle has its size, so it leaves the key queue even if only the payload changes.
  FunctionQueue& function = round.function(job.path());
  remove_from_indexes(round, job);
  job.priority = priority;
  if (edit.payload) {
    attach_payload(round.transaction(), job, *edit.payload);
  }

  if (keeps_place) {
    function.restore(job);
    store_job(round.transaction(), job);
  } else if (job.has_started) {
    round.delayed_counts().remove(job);
    make_waiting(round, job, due);
    function.put_back(job);
    store_job(round.transaction(), job);
  } else {
    round.delayed_counts().remove(job);
    admit(round, job, due);
  }
  return to_client_job(round.transaction(), std::move(job), function.settings(), round.now());
}

}  // namespace levee::queue
