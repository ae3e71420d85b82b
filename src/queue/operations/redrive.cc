#include "queue/operations/redrive.h"

#include <limits>

#include "kv/codec.h"
#include "queue/operations/transitions.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kJobsPerRedriveStep = 200;

std::vector<std::string> next_from_request(const RedriveRequest& request,
                                           RedriveProgress& progress) {
  const auto rest = std::span(request.ids).subspan(progress.ids_seen);
  const auto ids = rest.first(std::min(rest.size(), kJobsPerRedriveStep));

  progress.ids_seen += ids.size();
  progress.is_done = progress.ids_seen == request.ids.size();
  return {ids.begin(), ids.end()};
}

std::vector<std::string> next_from_dead_index(RoundState& round, const RedriveRequest& request,
                                              RedriveProgress& progress) {
  if (!progress.unread) {
    const Time end = std::min(round.now() + Duration(1), request.died_before.value_or(Time::max()));
    progress.unread = {keys::dead_index(request.account),
                       keys::dead_index_at(request.account, end)};
  }

  std::vector<std::string> ids;
  for (const kv::KeyValue& entry : round.transaction().scan(*progress.unread, kJobsPerRedriveStep,
                                                            kv::Isolation::kSerializable)) {
    ids.push_back(kv::decode<std::string>(entry.key, entry.value));
    progress.unread->begin = kv::key_after(entry.key);
  }
  progress.is_done = ids.size() < kJobsPerRedriveStep;
  return ids;
}

bool is_wanted(const RedriveRequest& request, const JobRecord& job) {
  return job.stage == Stage::kDead && request.filter.matches(job) &&
         job.timer.at < request.died_before.value_or(Time::max());
}

// Puts a dead job at the end of its key queue, with fresh attempts.
void redrive_job(RoundState& round, JobRecord job) {
  remove_from_indexes(round, job);
  job.attempt = 1;
  job.has_started = false;
  admit(round, job, std::nullopt);
  ++round.events().redriven;
}

}  // namespace

RedriveProgress continue_redrive(RoundState& round, const RedriveRequest& request,
                                 RedriveProgress progress) {
  const std::int64_t limit = request.limit.value_or(std::numeric_limits<std::int64_t>::max());

  const bool wants_all = request.ids.empty() && request.filter.is_empty() && !request.died_before;
  if (request.is_dry_run && wants_all) {
    const auto counts =
        kv::load<AccountJobCounts>(round.transaction(), keys::job_counts(request.account));
    return {.revived = std::min(counts.dead, limit), .is_done = true};
  }

  const std::vector<std::string> ids = request.ids.empty()
                                           ? next_from_dead_index(round, request, progress)
                                           : next_from_request(request, progress);
  for (const std::string& id : ids) {
    std::optional<JobRecord> job = load_job(round.transaction(), {request.account, id});
    if (!job || !is_wanted(request, *job)) {
      continue;
    }

    if (!request.is_dry_run) {
      redrive_job(round, std::move(*job));
    }
    ++progress.revived;
    if (progress.revived == limit) {
      progress.is_done = true;
      break;
    }
  }
  return progress;
}

}  // namespace levee::queue
