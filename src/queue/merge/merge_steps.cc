#include "queue/merge/merge_steps.h"

#include "base/text.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kRowsPerBatch = 200;
constexpr std::size_t kPayloadBytesPerBatch = 1 << 20;

// Visits the first rows of `rest`, and moves it past those for which `visit` returns true.
template <class Visit>
void visit_first_rows(kv::Reader& reader, kv::KeyRange& rest, Visit visit) {
  const std::vector<kv::KeyValue> rows = reader.scan(rest, kRowsPerBatch, kv::Isolation::kSnapshot);
  for (const kv::KeyValue& row : rows) {
    if (!visit(row)) {
      return;
    }
    rest.begin = kv::key_after(row.key);
  }

  if (rows.size() < kRowsPerBatch) {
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

// Adds jobs to a batch until it is full.
class BatchFiller {
 public:
  BatchFiller(kv::Reader& reader, MergeBatch& batch) : reader_(reader), jobs_(batch.jobs) {}

  bool add(JobRecord job) {
    if (jobs_.size() >= kRowsPerBatch || bytes_ >= kPayloadBytesPerBatch) {
      return false;
    }

    bytes_ += job.payload_bytes + (job.message ? job.message->size_bytes() : 0);
    std::string payload = to_client_job(reader_, job, {}, Time()).payload.bytes;
    job.small_payload.clear();
    jobs_.push_back({std::move(job), std::move(payload)});
    return true;
  }

 private:
  kv::Reader& reader_;
  std::vector<MergedJob>& jobs_;
  std::size_t bytes_ = 0;
};

void read_jobs_that_do_not_wait(kv::Reader& reader, kv::KeyRange& rest, MergeBatch& batch) {
  BatchFiller filler(reader, batch);
  visit_first_rows(reader, rest, [&](const kv::KeyValue& row) {
    JobRecord job = decode_job(keys::job_of(row.key), row.value);
    const bool is_left_out =
        job.stage == Stage::kWaiting || job.stage == Stage::kCancelled || job.is_revoked_lease();
    return is_left_out || filler.add(std::move(job));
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

// The new ID is the same on every try, and no longer than a name may be.
std::string id_after_clash(const JobRecord& job) {
  const std::string suffix = fmt::format("~{}", job.enqueued_at.time_since_epoch().count());
  return truncate_utf8(job.name.id, kMaxNameBytes - suffix.size()) + suffix;
}

// Returns false if the job is here already, or is only a remembered ID that this queue knows too.
bool find_free_id(RoundState& round, JobRecord& job) {
  while (const std::optional<JobRecord> existing = load_job(round.transaction(), job.name)) {
    const bool was_relayed_to_both = job.message && existing->message == job.message;
    if (existing->enqueued_at == job.enqueued_at || was_relayed_to_both || job.has_ended()) {
      return false;
    }

    const std::string next_id = id_after_clash(job);
    if (std::exchange(job.name.id, next_id) == next_id) {
      throw kv::Abort(fmt::format("job {} clashes with two others", quote(next_id)));
    }
  }
  return true;
}

// A started job needs an arrival number in case it is put back, and only appending gives it one.
void number_started_job(FunctionQueue& function, JobRecord& job) {
  job.has_started = false;
  function.append(job);
  function.remove(job);
  job.has_started = true;
}

}  // namespace

std::size_t MergeBatch::size() const {
  const std::size_t own = settings == AccountSettings() ? 0 : 1;
  return defaults.size() + own + environments.size() + functions.size() + jobs.size();
}

MergeSource defaults_source() {
  return {kv::KeyRange::starting_with(keys::defaults("")), read_defaults};
}

std::vector<MergeSource> sources_of(const std::string& account) {
  return {
      {kv::KeyRange::starting_with(keys::environment_settings(account, "")), read_environments},
      {kv::KeyRange::starting_with(keys::all_function_settings(account)), read_functions},
      {kv::KeyRange::starting_with(keys::jobs(account)), read_jobs_that_do_not_wait},
      {kv::KeyRange::starting_with(keys::all_bundles(account)), read_waiting_jobs},
  };
}

Result<> validate_received(MergeBatch& batch) {
  LEVEE_TRY(check_range("the number of jobs", std::ssize(batch.jobs), 0, kRowsPerBatch));

  for (auto& [job, payload] : batch.jobs) {
    job.name.account = batch.account;
    LEVEE_TRY(check(job.name));
    LEVEE_TRY(check(NewJob{.path = job.path(),
                           .key = job.key,
                           .payload = {payload, job.payload_is_binary},
                           .run_at = job.due,
                           .priority = job.priority,
                           .max_attempts = job.max_attempts,
                           .message = job.message}));
    LEVEE_TRY(check_range("a job's stage", std::to_underlying(job.stage), 0,
                          std::to_underlying(Stage::kCompleted)));
  }
  return {};
}

void adopt_job(RoundState& round, const MergedJob& merged) {
  JobRecord job = merged.record;
  if (!find_free_id(round, job)) {
    return;
  }

  // This keeps its record once it has ended, in case the batch is sent again.
  job.id_is_chosen = true;
  job.is_counted_as_delayed = false;
  attach_payload(round.transaction(), job, {merged.payload, job.payload_is_binary});

  FunctionQueue& function = round.function(job.path());
  AccountJobCounts& job_counts = round.account(job.name.account).job_counts;

  if (job.stage == Stage::kWaiting) {
    round.delayed_counts().add(job, round.now());
    if (job.has_started) {
      number_started_job(function, job);
      function.put_back(job);
    } else {
      function.append(job);
    }
  } else if (job.stage == Stage::kLeased) {
    number_started_job(function, job);
    function.restore(job);
    ++job_counts.leased;
  } else if (job.stage == Stage::kDead) {
    function.count_dead(+1);
    ++job_counts.dead;
    round.transaction().put(keys::dead_index_entry(job), kv::encode(job.name.id));
  }

  if (job.has_timer()) {
    job.timer = round.timers().set(std::max(job.timer.at, round.now()), job);
  }
  store_job(round.transaction(), job);
}

}  // namespace levee::queue
