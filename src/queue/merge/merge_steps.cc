#include "queue/merge/merge_steps.h"

#include "base/bytes.h"
#include "queue/operations/cancel.h"
#include "queue/operations/dependencies.h"
#include "queue/schedules/schedules.h"
#include "queue/storage/attachments.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"
#include "queue/storage/tasks.h"

namespace levee::queue {
namespace {

constexpr std::size_t kBytesPerMergeBatch = 1 << 20;

// About the most that the other queue reads and writes for one prerequisite of a job.
constexpr std::size_t kBytesPerMergedEdge = 1 << 10;

// Visits the first rows of `rest`, and moves it past those for which `visit` returns true.
template <class Visit>
void visit_first_rows(kv::Reader& reader, kv::KeyRange& rest, Visit visit) {
  const std::vector<kv::KeyValue> rows =
      reader.scan(rest, kRowsPerMergeBatch, kv::Isolation::kSnapshot);
  for (const kv::KeyValue& row : rows) {
    if (!visit(row)) {
      return;
    }
    rest.begin = kv::key_after(row.key);
  }

  if (rows.size() < kRowsPerMergeBatch) {
    rest.begin = rest.end;
  }
}

void read_defaults(kv::Reader& reader, kv::KeyRange& rest, MergeBatch& batch) {
  visit_first_rows(reader, rest, [&](const kv::KeyValue& row) {
    batch.defaults.push_back({.function = row.key.substr(keys::defaults("").size()),
                              .settings = kv::decode<FunctionDefaults>(row.key, row.value)});
    return true;
  });
}

void read_environments(kv::Reader& reader, kv::KeyRange& rest, MergeBatch& batch) {
  batch.settings = kv::load<AccountRecord>(reader, keys::account(batch.account)).settings;

  const std::size_t prefix_bytes = keys::environment_settings(batch.account, "").size();
  visit_first_rows(reader, rest, [&](const kv::KeyValue& row) {
    batch.environments.push_back({.environment = row.key.substr(prefix_bytes),
                                  .settings = kv::decode<EnvironmentSettings>(row.key, row.value)});
    return true;
  });
}

void read_functions(kv::Reader& reader, kv::KeyRange& rest, MergeBatch& batch) {
  visit_first_rows(reader, rest, [&](const kv::KeyValue& row) {
    const FunctionPath path = keys::key_queue_of(row.key).path;
    batch.functions.push_back(
        {path.environment, path.function, kv::decode<FunctionSettings>(row.key, row.value)});
    return true;
  });
}

void read_schedules_to_merge(kv::Reader& reader, kv::KeyRange& rest, MergeBatch& batch) {
  std::size_t bytes = 0;
  visit_first_rows(reader, rest, [&](const kv::KeyValue& row) {
    if (bytes >= kBytesPerMergeBatch) {
      return false;
    }

    const ScheduleName name = keys::schedule_of(row.key);
    batch.schedules.push_back({name.id, decode_schedule(name, row.value)});
    bytes += row.key.size() + row.value.size();
    return true;
  });
}

// A prerequisite whose edge has been consumed has completed.
std::vector<Prerequisite> remaining_prerequisites(kv::Reader& reader, const JobRecord& job) {
  if (job.blocked_by == 0) {
    return {};
  }

  auto list = kv::decode<std::vector<Prerequisite>>(
      keys::job(job.name), read_part(reader, job, JobPart::kPrerequisites));
  for (Prerequisite& listed : list) {
    if (!reader.get(keys::edge({listed.serial, job.serial, job.name}))) {
      listed.serial = 0;
    }
  }
  return list;
}

// Adds jobs to a batch until it is full.
class BatchFiller {
 public:
  BatchFiller(kv::Reader& reader, MergeBatch& batch) : reader_(reader), jobs_(batch.jobs) {}

  bool add(JobRecord job) {
    if (jobs_.size() >= kRowsPerMergeBatch || bytes_ >= kBytesPerMergeBatch) {
      return false;
    }

    MergedJob merged{.payload = read_part(reader_, job, JobPart::kPayload),
                     .result = read_part(reader_, job, JobPart::kResult),
                     .progress = read_part(reader_, job, JobPart::kProgress),
                     .prerequisites = remaining_prerequisites(reader_, job)};
    bytes_ += reply_bytes(job) + kBytesPerMergedEdge * merged.prerequisites.size();

    merged.record = without_parts(std::move(job));
    jobs_.push_back(std::move(merged));
    return true;
  }

 private:
  kv::Reader& reader_;
  std::vector<MergedJob>& jobs_;
  std::size_t bytes_ = 0;
};

void read_jobs_if(kv::Reader& reader, kv::KeyRange& rest, MergeBatch& batch,
                  bool (*is_wanted)(const JobRecord&)) {
  BatchFiller filler(reader, batch);
  visit_first_rows(reader, rest, [&](const kv::KeyValue& row) {
    JobRecord job = decode_job(keys::job_of(row.key), row.value);
    return !is_wanted(job) || filler.add(std::move(job));
  });
}

void read_dependents(kv::Reader& reader, kv::KeyRange& rest, MergeBatch& batch) {
  read_jobs_if(reader, rest, batch, [](const JobRecord& job) { return job.blocked_by > 0; });
}

// Cancelled jobs go too, or the other queue would take one whose ID Levee made for completed.
void read_jobs_that_do_not_wait(kv::Reader& reader, kv::KeyRange& rest, MergeBatch& batch) {
  read_jobs_if(reader, rest, batch, [](const JobRecord& job) {
    return job.stage != Stage::kWaiting && !job.is_revoked_lease();
  });
}

// Bundles give each key queue's jobs in their order. One that is cut short is read again, and by
// then lacks the jobs that were sent.
void read_waiting_jobs(kv::Reader& reader, kv::KeyRange& rest, MergeBatch& batch) {
  BatchFiller filler(reader, batch);
  visit_first_rows(reader, rest, [&](const kv::KeyValue& row) {
    return std::ranges::all_of(
        kv::decode<Bundle>(row.key, row.value), [&](const QueuedJobRef& ref) {
          return filler.add(load_listed_job(reader, {batch.account, ref.id}));
        });
  });
}

}  // namespace

std::size_t MergeBatch::size() const {
  const std::size_t own = settings == AccountSettings() ? 0 : 1;
  return defaults.size() + own + environments.size() + functions.size() + jobs.size() +
         schedules.size();
}

JobRecord without_parts(JobRecord job) {
  job.payload_bytes = 0;
  job.small_payload.clear();
  job.result = {};
  job.progress = {};
  job.prerequisites = {};
  return job;
}

MergeSource defaults_source() {
  return {kv::KeyRange::starting_with(keys::defaults("")), read_defaults};
}

std::vector<MergeSource> sources_of(const std::string& account) {
  return {
      {kv::KeyRange::starting_with(keys::environment_settings(account, "")), read_environments},
      {kv::KeyRange::starting_with(keys::all_function_settings(account)), read_functions},
      {kv::KeyRange::starting_with(keys::schedules(account)), read_schedules_to_merge},
      {kv::KeyRange::starting_with(keys::jobs(account)), read_dependents},
      {kv::KeyRange::starting_with(keys::jobs(account)), read_jobs_that_do_not_wait},
      {kv::KeyRange::starting_with(keys::all_bundles(account)), read_waiting_jobs},
  };
}

bool settle_some_dependents(RoundState& round, const std::string& account) {
  kv::Transaction& transaction = round.transaction();
  const kv::KeyRange tasks{keys::task({account, TaskKind::kReleaseDependents, ""}),
                           prefix_end(keys::tasks(account))};
  const std::vector<kv::KeyValue> first = transaction.scan(tasks, 1, kv::Isolation::kSerializable);
  if (first.empty()) {
    return false;
  }

  const TaskName task = keys::task_of(first.front().key);
  if (continue_dependents(round, task, "", kRowsPerMergeBatch).next_at == kNever) {
    erase_task(transaction, round.timers(), task);
  }
  return true;
}

bool erase_some_edges(RoundState& round, const std::string& account, std::string& cursor) {
  kv::KeyRange rest = kv::KeyRange::starting_with(keys::all_edges(account));
  rest.begin = std::max(rest.begin, cursor);

  visit_first_rows(round.transaction(), rest, [&](const kv::KeyValue& row) {
    erase_edge_if_stale(round, keys::edge_of(row.key));
    return true;
  });
  cursor = rest.begin;
  return rest.begin < rest.end;
}

void erase_sent(RoundState& round, const MergeBatch& batch) {
  for (const MergedSchedule& schedule : batch.schedules) {
    std::ignore = delete_schedule(round, {batch.account, schedule.id});  // It may be gone.
  }
  for (const MergedJob& job : batch.jobs) {
    erase_job(round, job.record.name);
  }
}

}  // namespace levee::queue
