#include "queue/operations/bulk_cancel.h"

#include <set>

#include "base/text.h"
#include "queue/operations/cancel.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Without an `as_of`, jobs that arrive later than this after the first step are spared, so that a
// producer can't keep a cancel from ending. The margin allows for the clocks of other servers.
constexpr Duration kLateArrival = std::chrono::seconds(5);

constexpr std::size_t kBytesPerPreviewRead = 1 << 20;

bool is_selected(const CancelRequest& request, const JobRecord& job, Time began, Time now) {
  const Time as_of = request.as_of.value_or(began + kLateArrival);
  if (job.has_ended() || job.is_revoked_lease() || job.enqueued_at > as_of ||
      !request.filter.matches(job)) {
    return false;
  }

  if (request.state == JobState::kReady) {
    return state_of(job, std::min(as_of, now)) == JobState::kReady;
  }
  if (request.state == JobState::kDead) {
    return job.stage == Stage::kDead && job.timer.at <= as_of;
  }

  // A job that was scheduled at the start may have become ready since. One that has since been
  // enqueued or unblocked is also due after the start, but was never delayed.
  if (request.state == JobState::kScheduled && job.is_counted_as_delayed) {
    return state_of(job, std::min(as_of, began)) == JobState::kScheduled;
  }
  return !request.state || state_of(job, now) == request.state;
}

bool has_reached_limit(const CancelRequest& request, const CancelProgress& progress) {
  return request.limit && progress.cancelled >= *request.limit;
}

void cancel_if_selected(RoundState& round, const CancelRequest& request, JobRecord& job,
                        CancelProgress& progress) {
  if (!has_reached_limit(request, progress) &&
      is_selected(request, job, progress.began.value_or(round.now()), round.now())) {
    cancel_record(round, job);
    ++progress.cancelled;
  }
}

kv::KeyRange unread_jobs(const CancelRequest& request, const CancelProgress& progress) {
  kv::KeyRange unread = kv::KeyRange::starting_with(keys::jobs(request.account));
  unread.begin = std::max(unread.begin, progress.next_key);
  return unread;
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
  const std::int64_t enough = progress.cancelled + std::int64_t{kJobsPerCancelStep};

  for (std::size_t bytes = 0; bytes < kBytesPerCancelStep && !progress.is_done;) {
    const auto rows = round.transaction().scan(unread_jobs(request, progress), kJobsPerCancelStep,
                                               kv::Isolation::kSerializable);
    for (const kv::KeyValue& row : rows) {
      JobRecord job = decode_job(keys::job_of(row.key), row.value);
      cancel_if_selected(round, request, job, progress);
      bytes += row.key.size() + row.value.size();

      progress.next_key = kv::key_after(row.key);
      if (progress.cancelled == enough) {
        return;
      }
    }
    progress.is_done = rows.size() < kJobsPerCancelStep;
  }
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
  if (request.limit && *request.limit < 1) {
    return invalid("limit must be at least 1, got {}", *request.limit);
  }

  const bool is_selective = !request.ids.empty() || request.state || !request.filter.is_empty();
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
  progress.is_done = progress.is_done || has_reached_limit(request, progress);
  return progress;
}

CancelProgress continue_cancel_preview(kv::Reader& reader, const CancelRequest& request,
                                       CancelProgress progress, Time now) {
  const Time began = progress.began.value_or(now);
  const auto count = [&](const JobRecord& job) {
    progress.cancelled += is_selected(request, job, began, now) ? 1 : 0;
  };
  progress.began = began;
  progress.is_done = true;

  if (!request.ids.empty()) {
    for (const std::string& id : std::set(request.ids.begin(), request.ids.end())) {
      if (const std::optional<JobRecord> job = load_job(reader, {request.account, id})) {
        count(*job);
      }
    }
    return progress;
  }

  std::size_t bytes = 0;
  reader.for_each(unread_jobs(request, progress), [&](const kv::KeyValue& row) {
    if (bytes >= kBytesPerPreviewRead) {
      progress.next_key = row.key;
      progress.is_done = false;
      return false;
    }
    count(decode_job(keys::job_of(row.key), row.value));
    bytes += row.key.size() + row.value.size();
    return true;
  });
  return progress;
}

std::optional<std::int64_t> look_up_cancel_count(kv::Reader& reader, const CancelRequest& request,
                                                 Time now) {
  // The count of leased jobs includes cancelled ones whose workers have yet to hear of it.
  if (!request.state || request.state == JobState::kLeased || !request.ids.empty() ||
      !request.filter.is_empty() || request.as_of) {
    return std::nullopt;
  }

  Account account{.id = request.account};
  describe_account(reader, account, now);
  switch (*request.state) {
    case JobState::kScheduled:
      return account.counts.scheduled;
    case JobState::kReady:
      return account.counts.ready;
    case JobState::kBlocked:
      return account.counts.blocked;
    default:
      return account.counts.dead;
  }
}

}  // namespace levee::queue
