#include "queue/operations/report.h"

#include "base/text.h"
#include "queue/operations/transitions.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

void apply_action(RoundState& round, JobRecord& job, const Complete& /*action*/) {
  remove_from_indexes(round, job);
  end_job(round, job, Stage::kCompleted);
  ++round.events().completed;
}

void apply_action(RoundState& round, JobRecord& job, const Fail& action) {
  fail_attempt(round, job, action);
  ++round.events().failed;
}

void apply_action(RoundState& round, JobRecord& job, const Extend& action) {
  move_timer(round, job, round.now() + action.duration);
  round.change_lease({job.lease, job.timer.at});
}

void apply_action(RoundState& round, JobRecord& job, const Release& action) {
  requeue(round, job, action.delay);
  ++round.events().released;
}

// Whether this is the report that ended the job, sent again. A job whose ID Levee made leaves no
// record when it completes. So a Complete is accepted if this queue granted its lease and never
// revoked it.
bool is_repeated(const ParsedReport& report, const std::optional<JobRecord>& job) {
  const bool is_complete = std::holds_alternative<Complete>(report.action);
  if (!job) {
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
    // If the token names no queue, only the job's record can confirm a repeated report.
    job->id_is_chosen = job->id_is_chosen || !token.queue;
    std::visit([&](const auto& kind) { apply_action(round, *job, kind); }, report.action);
    return {};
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
