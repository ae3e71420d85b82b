#include "queue/operations/picks.h"

#include "queue/operations/shared_count.h"
#include "queue/operations/transitions.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Leaves room in the transaction for writing back all that was read, and the jobs.
constexpr std::size_t kMaxSearchBytes = 2 << 20;

constexpr std::size_t kMaxLeasedJobBytes = kMaxPayloadBytes + kMaxProgressBytes;

// None if the job has expired.
std::optional<Job> grant_lease(RoundState& round, const Pick& pick, Time expires_at) {
  JobRecord job = load_listed_job(round.transaction(), pick.name);
  if (job.stage != Stage::kWaiting || job.function != pick.function->path().function) {
    throw kv::Damage(keys::job(pick.name), "a key's queue lists a job that doesn't wait in it");
  }
  if (!begin_attempt(round, job, pick.lease, expires_at)) {
    return std::nullopt;
  }

  Job leased =
      to_client_job(round.transaction(), std::move(job), pick.function->settings(), round.now());
  leased.lease = LeaseToken{pick.name, pick.lease, round.queue_id()}.to_text();
  return leased;
}

}  // namespace

bool has_room_for_pick(RoundState& round, std::size_t reply_bytes) {
  return reply_bytes + kMaxLeasedJobBytes <= kMaxReplyBytes &&
         round.transaction().bytes_touched() <= kMaxSearchBytes;
}

Grant grant_picks(RoundState& round, const Search& search, Duration duration) {
  std::vector<std::string> job_keys;
  job_keys.reserve(search.picks.size());
  for (const Pick& pick : search.picks) {
    job_keys.push_back(keys::job(pick.name));
  }
  round.transaction().prefetch(std::move(job_keys));

  Grant grant{.bytes = search.bytes, .was_cut_short = search.was_cut_short};
  grant.jobs.reserve(search.picks.size());
  for (const Pick& pick : search.picks) {
    if (std::optional<Job> job = grant_lease(round, pick, round.now() + duration)) {
      grant.jobs.push_back(std::move(*job));
    } else {
      grant.was_cut_short = true;
    }
  }

  if (search.uncounted_function) {
    continue_shared_count(round, *search.uncounted_function);
    round.schedulers().wake_line(*search.uncounted_function, round.now(), round.now());
    grant.was_cut_short = true;
  }
  return grant;
}

}  // namespace levee::queue
