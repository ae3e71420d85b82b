#include "queue/operations/dependencies.h"

#include <charconv>
#include <set>

#include "base/text.h"
#include "kv/codec.h"
#include "queue/operations/cancel.h"
#include "queue/operations/transitions.h"
#include "queue/storage/attachments.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// What one job's prerequisites may add to a transaction.
constexpr std::size_t kMaxRewrittenBytes = 3 << 20;

// A completion releases this many dependents itself, unless its round has touched that many bytes.
constexpr std::size_t kInlineReleases = 8;
constexpr std::size_t kInlineRoundBytes = 256 << 10;

std::vector<Prerequisite> prerequisite_list(RoundState& round, const JobRecord& job) {
  return kv::decode<std::vector<Prerequisite>>(
      keys::job(job.name), read_part(round.transaction(), job, JobPart::kPrerequisites));
}

// Returns the job's serial number.
std::uint64_t mark_as_prerequisite(RoundState& round, const JobName& name) {
  JobRecord job = load_listed_job(round.transaction(), name);
  if (!job.has_dependents) {
    job.has_dependents = true;
    job.serial = job.serial == 0 ? round.make_serial() : job.serial;
    store_job(round.transaction(), job);
  }
  return job.serial;
}

// None if the edge is stale.
std::optional<JobRecord> dependent_of(RoundState& round, const Edge& edge) {
  std::optional<JobRecord> job = load_job(round.transaction(), edge.dependent_name);
  if (job && (job->serial != edge.dependent || job->blocked_by == 0)) {
    job.reset();
  }
  return job;
}

// Stores a job whose `blocked_by` has changed, and lets it wait if nothing blocks it any more.
void store_or_release(RoundState& round, JobRecord& job) {
  if (job.blocked_by == 0) {
    write_part(round.transaction(), job, JobPart::kPrerequisites, "");
  }
  if (job.blocked_by > 0 || job.stage != Stage::kBlocked) {
    store_job(round.transaction(), job);
    return;
  }

  remove_from_indexes(round, job);
  admit(round, job, job.due > round.now() ? std::optional(job.due) : std::nullopt);
}

void cancel_dependent(RoundState& round, JobRecord& job, std::string_view prerequisite) {
  job.last_error = cancelled_prerequisite_error(prerequisite);
  cancel_record(round, job);
}

// Erases an edge, and tells its dependent how the prerequisite ended.
void consume_edge(RoundState& round, const Edge& edge, TaskKind outcome) {
  round.transaction().erase(keys::edge(edge));

  std::optional<JobRecord> job = dependent_of(round, edge);
  if (!job) {
    return;
  }

  if (outcome == TaskKind::kReleaseDependents) {
    --job->blocked_by;
    store_or_release(round, *job);
    return;
  }

  const std::vector<Prerequisite> list = prerequisite_list(round, *job);
  const auto listed = std::ranges::find(list, edge.prerequisite, &Prerequisite::serial);
  if (listed == list.end()) {
    throw kv::Damage(keys::job(job->name), "a job doesn't list one of its prerequisites");
  }
  cancel_dependent(round, *job, listed->id);
}

// Consumes up to `most` of the edges in the range. The result says where to go on.
TaskProgress consume_edges(RoundState& round, const kv::KeyRange& range, TaskKind outcome,
                           std::size_t most) {
  std::vector<kv::KeyValue> rows =
      round.transaction().scan(range, most + 1, kv::Isolation::kSerializable);

  TaskProgress progress;
  if (rows.size() > most) {
    progress = {.next_at = round.now(), .cursor = std::move(rows.back().key)};
    rows.pop_back();
  }
  progress.work += rows.size();

  std::vector<Edge> edges;
  std::vector<std::string> records;
  edges.reserve(rows.size());
  records.reserve(rows.size());
  for (const kv::KeyValue& row : rows) {
    edges.push_back(keys::edge_of(row.key));
    records.push_back(keys::job(edges.back().dependent_name));
  }
  round.transaction().prefetch(std::move(records));

  for (const Edge& edge : edges) {
    consume_edge(round, edge, outcome);
  }
  return progress;
}

bool has_task(RoundState& round, const std::string& account, TaskKind kind, std::uint64_t serial) {
  return round.transaction().get(keys::task(dependents_task(account, kind, serial))).has_value();
}

enum class PrerequisiteFate { kUnfinished, kCompleted, kCancelled, kLost };

// What a repair can tell of a prerequisite. The record of one that has ended goes after a day, and
// its ID may be used again.
PrerequisiteFate fate_of(RoundState& round, const JobRecord& job, const Prerequisite& listed) {
  using enum PrerequisiteFate;
  const std::string& account = job.name.account;
  if (listed.serial == 0) {
    return kCompleted;
  }

  const std::optional<JobRecord> record = load_job(round.transaction(), {account, listed.id});
  if (record && record->serial == listed.serial) {
    if (!record->has_ended()) {
      return kUnfinished;
    }
    return record->stage == Stage::kCompleted ? kCompleted : kCancelled;
  }

  if (has_task(round, account, TaskKind::kCancelDependents, listed.serial)) {
    return kCancelled;
  }
  const bool has_edge =
      round.transaction().get(keys::edge({listed.serial, job.serial, job.name})).has_value();
  return has_edge && !has_task(round, account, TaskKind::kReleaseDependents, listed.serial)
             ? kLost
             : kCompleted;
}

}  // namespace

std::string cancelled_prerequisite_error(std::string_view id) {
  return fmt::format("prerequisite {} was cancelled", quote(id));
}

TaskName dependents_task(const std::string& account, TaskKind kind, std::uint64_t serial) {
  return {account, kind, fmt::format("{:016x}", serial)};
}

std::uint64_t serial_of(const TaskName& task) {
  constexpr int kHex = 16;
  std::uint64_t serial = 0;
  std::from_chars(task.id.data(), task.id.data() + task.id.size(), serial, kHex);
  return serial;
}

Result<Prerequisites> find_prerequisites(RoundState& round, const std::string& account,
                                         std::span<const std::string> ids) {
  prefetch_jobs(round.transaction(), account, ids);

  Prerequisites found;
  std::set<std::string> seen;
  std::size_t bytes_to_rewrite = 0;
  for (const std::string& id : ids) {
    const auto [name, job] = follow_debounce(round.transaction(), {account, id});
    if (!job && !has_completed_unrecorded(round.transaction(), name, round.now())) {
      return fail(Code::kNotFound, "after: {}",
                  no_such_job(round.transaction(), name).error().message);
    }
    if (!seen.insert(name.id).second) {
      continue;
    }

    if (!job || job->stage == Stage::kCompleted) {
      found.completed.push_back(name.id);
    } else if (job->stage == Stage::kCancelled) {
      found.cancelled = name.id;
    } else {
      found.unfinished.push_back(name.id);
      bytes_to_rewrite += job->has_dependents ? 0 : kv::encode(*job).size();
    }
  }

  if (bytes_to_rewrite > kMaxRewrittenBytes) {
    return invalid("after: the records of these jobs are over {} MiB together, so name fewer",
                   kMaxRewrittenBytes >> 20);
  }
  return found;
}

void add_prerequisites(RoundState& round, JobRecord& job, const Prerequisites& found) {
  job.serial = round.make_serial();
  job.blocked_by = std::ssize(found.unfinished);

  std::vector<Prerequisite> list;
  list.reserve(found.unfinished.size() + found.completed.size());
  for (const std::string& id : found.unfinished) {
    const std::uint64_t serial = mark_as_prerequisite(round, {job.name.account, id});
    round.transaction().put(keys::edge({serial, job.serial, job.name}), "");
    list.push_back({id, serial});
  }
  for (const std::string& id : found.completed) {
    list.push_back({id});
  }
  write_part(round.transaction(), job, JobPart::kPrerequisites, kv::encode(list));
}

void notify_dependents(RoundState& round, const JobRecord& ended) {
  const std::string& account = ended.name.account;
  const bool has_completed = ended.stage == Stage::kCompleted;
  const TaskKind kind = has_completed ? TaskKind::kReleaseDependents : TaskKind::kCancelDependents;

  TaskProgress rest{.next_at = round.now()};
  if (has_completed && round.transaction().bytes_touched() < kInlineRoundBytes) {
    rest = consume_edges(round, kv::KeyRange::starting_with(keys::edges(account, ended.serial)),
                         kind, kInlineReleases);
  }
  if (rest.next_at != kNever) {
    set_task(round.transaction(), round.timers(), dependents_task(account, kind, ended.serial),
             rest.next_at, std::move(rest.cursor));
  }
}

TaskProgress continue_dependents(RoundState& round, const TaskName& task, const std::string& cursor,
                                 std::size_t budget) {
  const std::string edges = keys::edges(task.account, serial_of(task));
  kv::KeyRange range = kv::KeyRange::starting_with(edges);
  if (cursor.starts_with(edges)) {
    range.begin = cursor;
  }
  return consume_edges(round, range, task.kind, std::max(budget, 1UZ));
}

void restore_prerequisites(RoundState& round, JobRecord& job) {
  std::string cancelled;
  std::string lost;

  job.blocked_by = 0;
  for (const Prerequisite& listed : prerequisite_list(round, job)) {
    const PrerequisiteFate fate = fate_of(round, job, listed);
    std::string edge = keys::edge({listed.serial, job.serial, job.name});
    if (fate == PrerequisiteFate::kUnfinished) {
      // After a salvage, its record may be from before it had dependents.
      mark_as_prerequisite(round, {job.name.account, listed.id});
      round.transaction().put(std::move(edge), "");
      ++job.blocked_by;
      continue;
    }

    round.transaction().erase(std::move(edge));
    if (fate == PrerequisiteFate::kCancelled) {
      cancelled = listed.id;
    } else if (fate == PrerequisiteFate::kLost) {
      lost = listed.id;
    }
  }

  if (!cancelled.empty()) {
    cancel_dependent(round, job, cancelled);
    return;
  }
  if (!lost.empty() && job.stage == Stage::kBlocked) {
    kill_job(round, job, fmt::format("prerequisite {} was damaged or lost", quote(lost)));
  }
  store_or_release(round, job);
}

void erase_edge_if_stale(RoundState& round, const Edge& edge) {
  if (!dependent_of(round, edge)) {
    round.transaction().erase(keys::edge(edge));
  }
}

}  // namespace levee::queue
