#include "queue/storage/job_records.h"

#include "base/text.h"
#include "kv/codec.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kMaxSmallPayloadBytes = 1 << 10;
constexpr std::size_t kChunkBytes = 64 << 10;
constexpr std::size_t kFixedReplyBytes = 256;

// None for a small payload.
std::vector<std::string> chunk_keys(const JobRecord& job) {
  std::vector<std::string> chunks;
  if (job.payload_bytes > kMaxSmallPayloadBytes) {
    while (chunks.size() * kChunkBytes < job.payload_bytes) {
      chunks.push_back(keys::payload_chunk(job.name, chunks.size()));
    }
  }
  return chunks;
}

// None if it is damaged.
std::optional<Payload> take_payload(kv::Reader& reader, JobRecord& job) {
  Payload payload{std::move(job.small_payload), job.payload_is_binary};
  if (const std::vector<std::string> chunks = chunk_keys(job); !chunks.empty()) {
    for (const kv::Value& chunk : reader.get_many(chunks)) {
      payload.bytes += chunk.value_or("");
    }
  }

  if (payload.bytes.size() != job.payload_bytes) {
    return std::nullopt;
  }
  return payload;
}

bool is_within_bounds(const JobRecord& job) {
  return job.stage >= Stage::kWaiting && job.stage <= Stage::kCancelled &&
         job.priority <= kMaxPriority && job.payload_bytes <= kMaxPayloadBytes &&
         job.attempt >= 1 && job.arrival >= 0 && (!job.message || check(*job.message));
}

kv::Damage damaged_job(const JobName& name, std::string_view problem) {
  return kv::Damage(keys::job(name), fmt::format("job {} {}", quote(name.id), problem));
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
  std::optional<JobRecord> job = try_decode_job(name, value);
  if (!job) {
    throw damaged_job(name, "is damaged");
  }
  return std::move(*job);
}

std::optional<JobRecord> load_job(kv::Reader& reader, const JobName& name) {
  const kv::Value value = reader.get(keys::job(name));
  return value ? std::optional(decode_job(name, *value)) : std::nullopt;
}

JobRecord load_listed_job(kv::Reader& reader, const JobName& name) {
  std::optional<JobRecord> job = load_job(reader, name);
  if (!job) {
    throw damaged_job(name, "is in an index, but not stored");
  }
  return std::move(*job);
}

std::optional<JobRecord> try_load_whole_job(kv::Reader& reader, const JobName& name) {
  std::optional<JobRecord> job = try_decode_job(name, reader.get(keys::job(name)).value_or(""));
  if (!job || !check(job->path()) || (!job->key.empty() && !check_name("key", job->key))) {
    return std::nullopt;
  }

  JobRecord copy = *job;
  return take_payload(reader, copy) ? job : std::nullopt;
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
  job.payload_bytes = payload.bytes.size();

  const std::vector<std::string> chunks = chunk_keys(job);
  if (chunks.empty()) {
    job.small_payload = payload.bytes;
  }
  for (std::size_t index = 0; index < chunks.size(); ++index) {
    transaction.put(chunks[index], payload.bytes.substr(index * kChunkBytes, kChunkBytes));
  }
}

void drop_payload(kv::Transaction& transaction, JobRecord& job) {
  for (std::string& chunk : chunk_keys(job)) {
    transaction.erase(std::move(chunk));
  }
  job.payload_is_binary = false;
  job.payload_bytes = 0;
  job.small_payload.clear();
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
  return kFixedReplyBytes + name + path_and_key + message + job.last_error.size() +
         job.payload_bytes;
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
  }
  throw damaged_job(job.name, "is damaged");
}

std::int64_t max_attempts_of(const JobRecord& job, const FunctionSettings& settings) {
  return job.max_attempts.value_or(settings.max_attempts.value_or(kDefaultMaxAttempts));
}

Job to_client_job(kv::Reader& reader, JobRecord job, const FunctionSettings& settings, Time now) {
  std::optional<Payload> payload = take_payload(reader, job);
  if (!payload) {
    throw damaged_job(job.name, "has a damaged payload");
  }

  const JobState state = state_of(job, now);
  const std::int64_t max_attempts = max_attempts_of(job, settings);

  return {
      .id = std::move(job.name.id),
      .path = {std::move(job.name.account), std::move(job.environment), std::move(job.function)},
      .key = std::move(job.key),
      .payload = std::move(*payload),
      .state = state,
      .priority = job.priority,
      .attempt = job.attempt,
      .max_attempts = max_attempts,
      .enqueued_at = job.enqueued_at,
      .run_at = job.due,
      .last_error = std::move(job.last_error),
      .lease_expires_at = state == JobState::kLeased ? std::optional(job.timer.at) : std::nullopt,
      .message = std::move(job.message),
  };
}

}  // namespace levee::queue
