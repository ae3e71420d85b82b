#pragma once

#include <optional>

#include "kv/kv.h"
#include "queue/storage/records.h"

// A job's own records: its JobRecord, and the chunks of its large parts.
namespace levee::queue {

// These throw Damage for a record that is not a job's.
JobRecord decode_job(const JobName& name, std::string_view value);
std::optional<JobRecord> load_job(kv::Reader& reader, const JobName& name);

// Fetches in one round trip what `load_job` will soon be asked for.
void prefetch_jobs(kv::Transaction& transaction, const std::string& account,
                   std::span<const std::string> ids);

struct FollowedJob {
  JobName name;
  std::optional<JobRecord> record;
};

// Loads a job or, if it was debounced, the one that runs in its place.
FollowedJob follow_debounce(kv::Reader& reader, JobName name);

// For a job that an index lists. Throws Damage if it is missing.
JobRecord load_listed_job(kv::Reader& reader, const JobName& name);

// None if it is damaged.
std::optional<JobRecord> try_decode_job(JobName name, std::string_view value);

// None if it is missing, or if its record, its names or any of its parts are damaged.
std::optional<JobRecord> try_load_whole_job(kv::Reader& reader, const JobName& name);

// Erases what a repair has set aside under that name. Returns whether there was anything.
bool erase_set_aside(kv::Transaction& transaction, const JobName& name);

Failure no_such_job(kv::Reader& reader, const JobName& name);

void store_job(kv::Transaction& transaction, const JobRecord& job);

// These replace the payload. They change `job`, which the caller then stores or erases.
void attach_payload(kv::Transaction& transaction, JobRecord& job, const Payload& payload);
void drop_payload(kv::Transaction& transaction, JobRecord& job);

// Cuts text to at most `max_bytes`, without splitting a character.
std::string truncate_utf8(std::string_view text, std::size_t max_bytes);

// Roughly how many bytes the job adds to a reply.
std::size_t reply_bytes(const JobRecord& job);

JobState state_of(const JobRecord& job, Time now);
std::int64_t max_attempts_of(const JobRecord& job, const FunctionSettings& settings);
std::optional<Duration> timeout_of(const JobRecord& job, const FunctionSettings& settings);

// The job as clients see it, with its parts.
Job to_client_job(kv::Reader& reader, JobRecord job, const FunctionSettings& settings, Time now);

}  // namespace levee::queue
