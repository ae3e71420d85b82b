#include "wire/job_replies.h"

#include "wire/field_encoders.h"

namespace levee::wire {
namespace {

// The protocol's states are the queue's, counted from one.
static_assert(v1::JOB_STATE_SCHEDULED == std::to_underlying(queue::JobState::kScheduled) + 1);
static_assert(v1::JOB_STATE_CANCELLED == std::to_underlying(queue::JobState::kCancelled) + 1);

v1::JobState to_proto_state(queue::JobState state) {
  return static_cast<v1::JobState>(std::to_underlying(state) + 1);
}

// The fields of v1::Job, for both encodings. `job` is a queue::Job, const or not.
void encode_job(auto& out, auto& job) {
  out.text(LEVEE_FIELD(id), job.id);
  out.text(LEVEE_FIELD(account), job.path.account);
  out.text(LEVEE_FIELD(environment), job.path.environment);
  out.text(LEVEE_FIELD(function), job.path.function);
  if (!job.key.empty()) {
    out.text(LEVEE_FIELD(key), job.key);
  }

  out.enumerator(LEVEE_FIELD(state), to_proto_state(job.state));
  out.integer(LEVEE_FIELD(priority), job.priority);
  out.integer(LEVEE_FIELD(attempt), job.attempt);
  out.integer(LEVEE_FIELD(max_attempts), job.max_attempts);
  out.time(LEVEE_FIELD(enqueued_at), job.enqueued_at);
  out.time(LEVEE_FIELD(run_at), job.run_at);

  if (!job.last_error.empty()) {
    out.text(LEVEE_FIELD(last_error), job.last_error);
  }
  if (!job.lease.empty()) {
    out.text(LEVEE_FIELD(lease), job.lease);
  }
  if (job.lease_expires_at) {
    out.time(LEVEE_FIELD(lease_expires_at), *job.lease_expires_at);
  }

  if (job.payload.is_binary) {
    out.bytes(LEVEE_FIELD(payload_base64), job.payload.bytes);
  } else if (!job.payload.bytes.empty()) {
    out.raw_json(LEVEE_FIELD(payload), job.payload.bytes);
  }
}

// The fields of v1::LeaseJobsResponse.
void encode_leases(auto& out, auto& jobs) {
  out.list(LEVEE_FIELD(jobs), jobs, [](auto& item, auto& job) { encode_job(item, job); });
}

}  // namespace

void set_job(v1::Job& out, queue::Job job) {
  ProtoEncoder encoder(out);
  encode_job(encoder, job);
}

std::string leases_as_protobuf(std::vector<queue::Job> jobs) {
  v1::LeaseJobsResponse out;
  ProtoEncoder encoder(out);
  encode_leases(encoder, jobs);
  return out.SerializeAsString();
}

std::string leases_as_json(std::span<const queue::Job> jobs) {
  constexpr std::size_t kTypicalBytesWithoutPayload = 400;

  std::size_t bytes = 0;
  for (const queue::Job& job : jobs) {
    bytes += kTypicalBytesWithoutPayload + job.payload.bytes.size();
  }

  std::string out;
  out.reserve(bytes);
  JsonEncoder encoder(out);
  encode_leases(encoder, jobs);
  encoder.finish();
  return out;
}

}  // namespace levee::wire
