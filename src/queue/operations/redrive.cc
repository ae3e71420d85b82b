#include "queue/operations/redrive.h"

#include "queue/operations/lifecycle.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kJobsPerRedriveStep = 200;

std::vector<std::string> next_listed(const RedriveRequest& request, RedriveProgress& progress) {
  const auto rest = std::span(request.ids).subspan(progress.ids_seen);
  const auto ids = rest.first(std::min(rest.size(), kJobsPerRedriveStep));

  progress.ids_seen += ids.size();
  progress.is_done = progress.ids_seen == request.ids.size();
  return {ids.begin(), ids.end()};
}

std::vector<std::string> next_buried(Books& books, const std::string& account,
                                     RedriveProgress& progress) {
  if (!progress.graves) {
    progress.graves = {keys::graves(account), keys::graves_at(account, books.now() + Duration(1))};
  }

  std::vector<std::string> ids;
  for (const kv::KeyValue& grave : books.transaction().scan(*progress.graves, kJobsPerRedriveStep,
                                                            kv::Isolation::kSerializable)) {
    ids.push_back(kv::decode<std::string>(grave.key, grave.value));
    progress.graves->begin = kv::key_after(grave.key);
  }
  progress.is_done = ids.size() < kJobsPerRedriveStep;
  return ids;
}

}  // namespace

RedriveProgress continue_redrive(Books& books, const RedriveRequest& request,
                                 RedriveProgress progress) {
  const std::vector<std::string> ids = request.ids.empty()
                                           ? next_buried(books, request.account, progress)
                                           : next_listed(request, progress);

  for (const std::string& id : ids) {
    std::optional<JobRecord> job = load_job(books.transaction(), {request.account, id});
    if (job && job->stage == Stage::kDead && request.filter.matches(*job)) {
      redrive_job(books, std::move(*job));
      ++progress.revived;
    }
  }
  return progress;
}

}  // namespace levee::queue
