#include "queue/operations/bulk_cancel.h"

#include "base/text.h"
#include "queue/operations/cancel.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Jobs that arrive later than this after the first step are spared, so that a producer can't keep a
// cancel from ending. The margin allows for the clocks of other servers.
constexpr Duration kLateArrival = std::chrono::seconds(5);

void cancel_if_selected(RoundState& round, const CancelRequest& request, JobRecord& job,
                        CancelProgress& progress) {
  const Time began = progress.began.value_or(round.now());
  if (job.has_ended() || job.is_revoked_lease() || job.enqueued_at > began + kLateArrival ||
      !request.filter.matches(job)) {
    return;
  }

  // A job that was scheduled at the start may have become ready since.
  const bool is_in_state = !request.state || state_of(job, round.now()) == request.state ||
                           state_of(job, began) == request.state;
  if (is_in_state) {
    cancel_record(round, job);
    ++progress.cancelled;
  }
}

void cancel_next_ids(RoundState& round, const CancelRequest& request, CancelProgress& progress) {
  const auto rest = std::span(request.ids).subspan(progress.ids_seen);
  const auto ids = rest.first(std::min(rest.size(), kJobsPerCancelStep));

  prefetch_jobs(round.transaction(), request.account, ids);
  for (const std::string& id : ids) {
    if (std::optional<JobRecord> job = load_job(round.transaction(), {request.account, id})) {
      cancel_if_selected(round, request, *job, progress);
    }
  }
  progress.ids_seen += ids.size();
  progress.is_done = ids.size() == rest.size();
}

// To cancel a job changes no other job's record, so the rows of a scan stay current.
void cancel_next_records(RoundState& round, const CancelRequest& request,
                         CancelProgress& progress) {
  kv::KeyRange unread = kv::KeyRange::starting_with(keys::jobs(request.account));
  unread.begin = std::max(unread.begin, progress.next_key);

  const std::int64_t enough = progress.cancelled + std::int64_t{kJobsPerCancelStep};
  for (std::size_t bytes = 0; bytes < kBytesPerCancelStep && progress.cancelled < enough;) {
    const auto limit = static_cast<std::size_t>(enough - progress.cancelled);
    const auto rows = round.transaction().scan(unread, limit, kv::Isolation::kSerializable);
    for (const kv::KeyValue& row : rows) {
      JobRecord job = decode_job(keys::job_of(row.key), row.value);
      cancel_if_selected(round, request, job, progress);
      bytes += row.key.size() + row.value.size();
    }

    if (rows.size() < limit) {
      progress.is_done = true;
      return;
    }
    unread.begin = kv::key_after(rows.back().key);
  }
  progress.next_key = std::move(unread.begin);
}

}  // namespace

Result<> check(const CancelRequest& request) {
  LEVEE_TRY(check_name("account", request.account));
  LEVEE_TRY(check(request.filter));
  LEVEE_TRY(check_range("the number of ids", std::ssize(request.ids), 0, kMaxBatch));
  for (const std::string& id : request.ids) {
    LEVEE_TRY(check_name("ids", id));
  }
  if (request.state == JobState::kCompleted || request.state == JobState::kCancelled) {
    return invalid("state must be scheduled, ready, blocked, leased or dead");
  }

  const JobFilter& filter = request.filter;
  const bool is_selective = !request.ids.empty() || request.state || !filter.environment.empty() ||
                            !filter.function.empty() || !filter.key.empty();
  if (is_selective && request.all) {
    return invalid("all can't be given together with ids, state, environment, function or key");
  }
  if (!is_selective && !request.all) {
    return invalid("give ids, state, environment, function or key, or set all to true");
  }
  return {};
}

CancelProgress continue_cancel(RoundState& round, const CancelRequest& request,
                               CancelProgress progress) {
  progress.began = progress.began.value_or(round.now());
  if (request.ids.empty()) {
    cancel_next_records(round, request, progress);
  } else {
    cancel_next_ids(round, request, progress);
  }
  return progress;
}

}  // namespace levee::queue
