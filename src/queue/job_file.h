#pragma once

#include <optional>

#include "queue/kv.h"
#include "queue/records.h"

// A job's own records: its JobRecord, and the chunks of a large payload.
namespace levee::queue {

JobRecord decode_job(JobName name, std::string_view value);
std::optional<JobRecord> load_job(Reader& reader, const JobName& name);

// For a job that an index lists. Throws Abort if it is missing.
JobRecord load_listed_job(Reader& reader, const JobName& name);

Failure no_such_job(const JobName& name);

void store_job(Transaction& transaction, const JobRecord& job);

// These change `job`, which the caller then stores or erases.
void attach_payload(Transaction& transaction, JobRecord& job, const Payload& payload);
void drop_payload(Transaction& transaction, JobRecord& job);

// About what the job adds to a reply.
std::size_t reply_bytes(const JobRecord& job);

JobState state_of(const JobRecord& job, Time now);
std::int64_t max_attempts_of(const JobRecord& job, const FunctionSettings& settings);

// The job as clients see it, with its payload.
Job present(Reader& reader, JobRecord job, const FunctionSettings& settings, Time now);

}  // namespace levee::queue
