#include "queue/storage/job_records.h"

#include "base/text.h"
#include "kv/codec.h"
#include "queue/storage/attachments.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kFixedReplyBytes = 256;
constexpr std::size_t kMaxPrerequisiteListBytes = kMaxAfter * 2 * kMaxNameBytes;

bool is_within_bounds(const JobRecord& job) {
  const bool parts_fit =
      job.payload_bytes <= kMaxPayloadBytes && job.result.size <= kMaxResultBytes &&
      job.progress.size <= kMaxProgressBytes && job.prerequisites.size <= kMaxPrerequisiteListBytes;
  const bool times_fit = job.timeout.value_or(kMaxTimeout) > Duration(0) &&
                         job.timeout.value_or(kMaxTimeout) <= kMaxTimeout &&
                         (!job.may_expire || job.expires_at);

  return parts_fit && times_fit && job.stage >= Stage::kWaiting && job.stage <= Stage::kBlocked &&
         job.priority <= kMaxPriority && job.attempt >= 1 && job.arrival >= 0 &&
         job.blocked_by >= 0 && (!job.message || check(*job.message));
}

bool has_valid_names(const JobRecord& job) {
  const auto is_name_or_empty = [](const std::string& name) {
    return name.empty() || check_name("key", name);
  };
  return check(job.path()) && is_name_or_empty(job.key) && is_name_or_empty(job.debounce_key);
}

bool has_whole_parts(kv::Reader& reader, const JobRecord& job) {
  return std::ranges::all_of(kJobParts, [&](JobPart part) {
    const std::optional<std::string> bytes = try_read_part(reader, job, part);
    const bool is_list = part == JobPart::kPrerequisites && job.prerequisites.size > 0;
    return bytes && (!is_list || kv::try_decode<std::vector<Prerequisite>>(*bytes));
  });
}

// Empty unless the job is blocked.
std::vector<std::string> shown_prerequisites(kv::Reader& reader, const JobRecord& job) {
  std::vector<std::string> ids;
  if (job.stage == Stage::kBlocked) {
    auto list = kv::decode<std::vector<Prerequisite>>(
        keys::job(job.name), read_part(reader, job, JobPart::kPrerequisites));
    ids.reserve(list.size());
    for (Prerequisite& prerequisite : list) {
      ids.push_back(std::move(prerequisite.id));
    }
  }
  return ids;
}

kv::Damage damaged_job(const JobName& name, std::string_view problem) {
  return kv::Damage(keys::job(name), fmt::format("job {} {}", quote(name.id), problem));
}

// A record is large, so it is decoded where it will stay.
void decode_job_into(JobRecord& job, const JobName& name, std::string_view value) {
  if (!kv::decode_into(job, value) || !is_within_bounds(job)) {
    throw damaged_job(name, "is damaged");
  }
  job.name = name;
}

}  // namespace

std::optional<JobRecord> try_decode_job(JobName name, std::string_view value) {
  std::optional<JobRecord> job = kv::try_decode<JobRecord>(value);
  if (job && is_within_bounds(*job)) {
    job->name = std::move(name);
  } else {
    job.reset();
  }
  return job;
}

JobRecord decode_job(const JobName& name, std::string_view value) {
  JobRecord job;
  decode_job_into(job, name, value);
  return job;
}

std::optional<JobRecord> load_job(kv::Reader& reader, const JobName& name) {
  std::optional<JobRecord> job;
  if (const kv::Value value = reader.get(keys::job(name))) {
    decode_job_into(job.emplace(), name, *value);
  }
  return job;
}

void prefetch_jobs(kv::Transaction& transaction, const std::string& account,
                   std::span<const std::string> ids) {
  std::vector<std::string> records;
  records.reserve(ids.size());
  for (const std::string& id : ids) {
    records.push_back(keys::job({account, id}));
  }
  transaction.prefetch(std::move(records));
}

FollowedJob follow_debounce(kv::Reader& reader, JobName name) {
  std::optional<JobRecord> record = load_job(reader, name);
  if (record && !record->debounced_into.empty()) {
    name.id = record->debounced_into;
    record = load_job(reader, name);
  }
  return {std::move(name), std::move(record)};
}

JobRecord load_listed_job(kv::Reader& reader, const JobName& name) {
  const kv::Value value = reader.get(keys::job(name));
  if (!value) {
    throw damaged_job(name, "is in an index, but not stored");
  }
  return decode_job(name, *value);
}

std::optional<JobRecord> try_load_whole_job(kv::Reader& reader, const JobName& name) {
  std::optional<JobRecord> job = try_decode_job(name, reader.get(keys::job(name)).value_or(""));
  return job && has_valid_names(*job) && has_whole_parts(reader, *job) ? job : std::nullopt;
}

bool erase_set_aside(kv::Transaction& transaction, const JobName& name) {
  const std::string record = keys::set_aside(keys::job(name));
  bool has_found_some = false;

  for (const kv::KeyRange& range :
       {kv::KeyRange{record, kv::key_after(record)},
        kv::KeyRange::starting_with(keys::set_aside(keys::payload_chunks(name)))}) {
    transaction.for_each(range, [&](const kv::KeyValue& row) {
      transaction.erase(row.key);
      has_found_some = true;
      return true;
    });
  }
  return has_found_some;
}

Failure no_such_job(kv::Reader& reader, const JobName& name) {
  if (reader.get(keys::set_aside(keys::job(name)))) {
    return fail(Code::kNotFound, "job {} of account {} was damaged, and has been set aside",
                quote(name.id), quote(name.account));
  }
  return fail(Code::kNotFound, "account {} has no job {}", quote(name.account), quote(name.id));
}

void store_job(kv::Transaction& transaction, const JobRecord& job) {
  transaction.put(keys::job(job.name), kv::encode(job));
}

void attach_payload(kv::Transaction& transaction, JobRecord& job, const Payload& payload) {
  job.payload_is_binary = payload.is_binary;
  write_part(transaction, job, JobPart::kPayload, payload.bytes);
}

void drop_payload(kv::Transaction& transaction, JobRecord& job) {
  attach_payload(transaction, job, {});
}

std::string truncate_utf8(std::string_view text, std::size_t max_bytes) {
  std::string_view kept = text.substr(0, max_bytes);
  while (kept.size() < text.size() && !is_utf8(kept)) {
    kept.remove_suffix(1);
  }
  return std::string(kept);
}

std::size_t reply_bytes(const JobRecord& job) {
  // The account and the ID appear again in the lease's token.
  const std::size_t name = 3 * (job.name.account.size() + job.name.id.size());
  const std::size_t path_and_key = job.environment.size() + job.function.size() + job.key.size();
  const std::size_t message = job.message ? job.message->size_bytes() : 0;
  const std::size_t other_ids =
      job.debounced_into.size() + (job.schedule ? job.schedule->id.size() : 0);
  const std::size_t parts =
      job.payload_bytes + job.result.size + job.progress.size + job.prerequisites.size;
  return kFixedReplyBytes + name + path_and_key + message + other_ids + job.last_error.size() +
         parts;
}

JobState state_of(const JobRecord& job, Time now) {
  switch (job.stage) {
    case Stage::kWaiting:
      return job.due > now ? JobState::kScheduled : JobState::kReady;
    case Stage::kLeased:
      return JobState::kLeased;
    case Stage::kDead:
      return JobState::kDead;
    case Stage::kCompleted:
      return JobState::kCompleted;
    case Stage::kCancelled:
      return JobState::kCancelled;
    case Stage::kBlocked:
      return JobState::kBlocked;
  }
  throw damaged_job(job.name, "is damaged");
}

std::int64_t max_attempts_of(const JobRecord& job, const FunctionSettings& settings) {
  return job.max_attempts.value_or(settings.max_attempts.value_or(kDefaultMaxAttempts));
}

std::optional<Duration> timeout_of(const JobRecord& job, const FunctionSettings& settings) {
  return job.timeout ? job.timeout : settings.timeout;
}

Job to_client_job(kv::Reader& reader, JobRecord job, const FunctionSettings& settings, Time now) {
  // The keys of the chunks hold the job's name, so the parts are read before that is moved.
  Payload payload{take_part(reader, job, JobPart::kPayload), job.payload_is_binary};
  std::string progress = take_part(reader, job, JobPart::kProgress);
  std::string result = take_part(reader, job, JobPart::kResult);
  std::vector<std::string> after = shown_prerequisites(reader, job);

  const JobState state = state_of(job, now);
  const std::int64_t max_attempts = max_attempts_of(job, settings);

  return {
      .id = std::move(job.name.id),
      .path = {std::move(job.name.account), std::move(job.environment), std::move(job.function)},
      .key = std::move(job.key),
      .payload = std::move(payload),
      .state = state,
      .priority = job.priority,
      .attempt = job.attempt,
      .max_attempts = max_attempts,
      .enqueued_at = job.enqueued_at,
      .run_at = job.due,
      .last_error = std::move(job.last_error),
      .lease_expires_at = state == JobState::kLeased ? std::optional(job.timer.at) : std::nullopt,
      .message = std::move(job.message),
      .timeout = timeout_of(job, settings),
      .expires_at = job.expires_at,
      .after = std::move(after),
      .blocked_by = state == JobState::kBlocked ? job.blocked_by : 0,
      .progress = std::move(progress),
      .result = std::move(result),
      .schedule = std::move(job.schedule),
      .debounced_into = std::move(job.debounced_into),
      .debounce_key = std::move(job.debounce_key),
  };
}

}  // namespace levee::queue
