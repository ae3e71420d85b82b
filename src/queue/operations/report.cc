#include "queue/operations/report.h"

#include "base/text.h"
#include "queue/dependency_order.h"
#include "queue/operations/enqueue.h"
#include "queue/operations/expire.h"
#include "queue/operations/transitions.h"
#include "queue/storage/attachments.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

Result<> enqueue_with_completion(RoundState& round, const std::string& account,
                                 std::vector<NewJob> jobs) {
  for (NewJob& job : jobs) {
    if (!job.path.account.empty() && job.path.account != account) {
      return invalid("enqueue must have only jobs of account {}, got {}", quote(account),
                     quote(job.path.account));
    }
    job.path.account = account;
  }

  LEVEE_TRY(sort_by_dependencies(jobs));
  return enqueue_all_or_none(round, jobs);
}

void save_progress(RoundState& round, JobRecord& job, std::string_view progress) {
  if (!progress.empty()) {
    write_part(round.transaction(), job, JobPart::kProgress, progress);
  }
}

Result<> apply_action(RoundState& round, JobRecord& job, const Complete& action) {
  if (!action.enqueue.empty()) {
    LEVEE_TRY(enqueue_with_completion(round, job.name.account, action.enqueue));

    // One of those jobs may have made this one its prerequisite, which changes the record.
    const bool id_is_chosen = job.id_is_chosen;
    job = load_listed_job(round.transaction(), job.name);
    job.id_is_chosen = id_is_chosen;
  }

  if (!action.result.empty()) {
    write_part(round.transaction(), job, JobPart::kResult, action.result);
    job.is_shown_after_end = true;
  }

  remove_from_indexes(round, job);
  end_job(round, job, Stage::kCompleted);
  ++round.events().completed;
  return {};
}

Result<> apply_action(RoundState& round, JobRecord& job, const Fail& action) {
  save_progress(round, job, action.progress);
  fail_attempt(round, job, action);
  ++round.events().failed;
  return {};
}

Result<> apply_action(RoundState& round, JobRecord& job, const Extend& action) {
  save_progress(round, job, action.progress);
  move_timer(round, job,
             std::min(round.now() + action.duration, job.times_out_at.value_or(kNever)));
  round.change_lease({job.lease, job.timer.at});
  return {};
}

Result<> apply_action(RoundState& round, JobRecord& job, const Release& action) {
  save_progress(round, job, action.progress);
  requeue(round, job, action.delay);
  ++round.events().released;
  return {};
}

// Whether this is the report that ended the job, sent again. A job whose ID Levee made may leave
// no record when it completes. So a Complete is accepted if this queue granted its lease and never
// revoked it.
bool is_repeated(const ParsedReport& report, const std::optional<JobRecord>& job) {
  const bool is_complete = std::holds_alternative<Complete>(report.action);
  if (!job || !job->is_shown()) {
    return is_complete && report.token.queue;
  }

  const bool is_fail = std::holds_alternative<Fail>(report.action);
  return job->lease == report.token.number && ((is_complete && job->stage == Stage::kCompleted) ||
                                               (is_fail && job->stage == Stage::kDead));
}

Failure lost_lease(const LeaseToken& token, std::string_view reason) {
  return fail(Code::kFailedPrecondition, "the lease on job {} is lost: {}", quote(token.job.id),
              reason);
}

Result<> apply_report(RoundState& round, const ParsedReport& report) {
  const LeaseToken& token = report.token;

  std::optional<JobRecord> job = load_job(round.transaction(), token.job);
  if (job && job->stage == Stage::kLeased && job->lease == token.number) {
    if (round.now() < job->times_out_at.value_or(kNever)) {
      // If the token names no queue, only the job's record can confirm a repeated report.
      job->id_is_chosen = job->id_is_chosen || !token.queue;
      return std::visit([&](const auto& kind) { return apply_action(round, *job, kind); },
                        report.action);
    }

    // Its timer is late. The lease that this revokes gives the answer below.
    time_out_attempt(round, *job);
  }

  const JobName revoked_name = name_of_revoked_lease(token.job.account, token.number);
  if (std::optional<JobRecord> revoked = load_job(round.transaction(), revoked_name)) {
    if (revoked->stage == Stage::kLeased) {
      free_revoked_slots(round, *revoked);
    }
    return lost_lease(token, revoked->last_error);
  }

  // This is checked late, because a merge brings jobs here with leases that another queue granted.
  const bool is_known = job && job->lease == token.number;
  if (!is_known && token.queue && *token.queue != round.queue_id()) {
    return fail(Code::kFailedPrecondition, "the lease on job {} was granted by another queue",
                quote(token.job.id));
  }

  if (is_repeated(report, job)) {
    return {};
  }
  return lost_lease(token, "it has ended, or was replaced");
}

// Fetches the functions and the timers of the jobs under these keys.
void prefetch_functions_and_timers(RoundState& round, const std::vector<std::string>& job_keys,
                                   std::span<const ParsedReport* const> reports) {
  const std::vector<kv::Value> values = round.transaction().get_many(job_keys);

  std::vector<FunctionPath> paths;
  std::set<std::string> timers;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (values[index]) {
      const JobRecord job = decode_job(reports[index]->token.job, *values[index]);
      paths.push_back(job.path());
      timers.insert(keys::timer(job.timer));
    }
  }
  round.prefetch(paths);
  round.transaction().prefetch({timers.begin(), timers.end()});
}

}  // namespace

std::vector<Result<>> apply_reports(RoundState& round,
                                    std::span<const ParsedReport* const> reports) {
  std::vector<std::string> jobs;
  jobs.reserve(reports.size());
  for (const ParsedReport* const report : reports) {
    jobs.push_back(keys::job(report->token.job));
  }
  if (round.is_shared()) {
    prefetch_functions_and_timers(round, jobs, reports);
  }
  round.transaction().prefetch(std::move(jobs));

  std::vector<Result<>> results;
  results.reserve(reports.size());
  for (const ParsedReport* const report : reports) {
    results.push_back(apply_report(round, *report));
  }
  return results;
}

}  // namespace levee::queue
