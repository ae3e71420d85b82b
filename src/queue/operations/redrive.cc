#include "queue/operations/redrive.h"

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

std::vector<std::string> next_from_dead_index(RoundState& round, const std::string& account,
                                              RedriveProgress& progress) {
  if (!progress.unread) {
    progress.unread = {keys::dead_index(account),
                       keys::dead_index_at(account, round.now() + Duration(1))};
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
  const std::vector<std::string> ids = request.ids.empty()
                                           ? next_from_dead_index(round, request.account, progress)
                                           : next_from_request(request, progress);

  for (const std::string& id : ids) {
    std::optional<JobRecord> job = load_job(round.transaction(), {request.account, id});
    if (job && job->stage == Stage::kDead && request.filter.matches(*job)) {
      redrive_job(round, std::move(*job));
      ++progress.revived;
    }
  }
  return progress;
}

}  // namespace levee::queue
