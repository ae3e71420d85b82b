#include "wire/job_replies.h"

#include <fmt/ranges.h>

#include "wire/field_encoders.h"

namespace levee::wire {
namespace {

// The protocol's states are the queue's, counted from one.
static_assert(v1::JOB_STATE_SCHEDULED == std::to_underlying(queue::JobState::kScheduled) + 1);
static_assert(v1::JOB_STATE_BLOCKED == std::to_underlying(queue::JobState::kBlocked) + 1);

v1::JobState to_proto_state(queue::JobState state) {
  return static_cast<v1::JobState>(std::to_underlying(state) + 1);
}

void set_job_message(v1::JobMessage& out, const queue::JobMessage& message) {
  out.set_channel_id(message.channel);
  if (message.is_deletion) {
    out.mutable_ids()->Add(message.ids.begin(), message.ids.end());
  } else {
    out.set_id(message.ids.front());
  }
}

std::string job_message_as_json(const queue::JobMessage& message) {
  std::string json;
  JsonEncoder out(json);
  out.text(LEVEE_FIELD(channel_id), message.channel);
  if (message.is_deletion) {
    out.raw_json(LEVEE_FIELD(ids), fmt::format(R"(["{}"])", fmt::join(message.ids, R"(",")")));
  } else {
    out.id(LEVEE_FIELD(id), messages::MessageId{message.ids.front()});
  }
  out.finish();
  return json;
}

// The fields of v1::Job before `message`, for both encodings. `job` is a queue::Job, const or not.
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

// The same for the fields after `message`, none of which a plain job has.
void encode_job_options(auto& out, auto& job) {
  if (job.timeout) {
    out.integer(LEVEE_FIELD(timeout_ms), *job.timeout / std::chrono::milliseconds(1));
  }
  if (job.expires_at) {
    out.time(LEVEE_FIELD(expires_at), *job.expires_at);
  }
  if (!job.after.empty()) {
    out.texts(LEVEE_FIELD(after), job.after);
  }
  if (job.blocked_by > 0) {
    out.integer(LEVEE_FIELD(blocked_by), job.blocked_by);
  }

  if (!job.progress.empty()) {
    out.raw_json(LEVEE_FIELD(progress), job.progress);
  }
  if (!job.result.empty()) {
    out.raw_json(LEVEE_FIELD(result), job.result);
  }

  if (job.schedule) {
    out.object(LEVEE_FIELD(schedule), [&schedule = *job.schedule](auto& inner) {
      inner.text(LEVEE_FIELD(id), schedule.id);
      inner.time(LEVEE_FIELD(time), schedule.time);
    });
  }
  if (!job.debounced_into.empty()) {
    out.text(LEVEE_FIELD(debounced_into), job.debounced_into);
  }
  if (!job.debounce_key.empty()) {
    out.text(LEVEE_FIELD(debounce_key), job.debounce_key);
  }
}

void append_job_as_json(JsonEncoder<std::string>& out, const queue::Job& job) {
  encode_job(out, job);
  if (job.message) {
    out.raw_json(LEVEE_FIELD(message), job_message_as_json(*job.message));
  }
  encode_job_options(out, job);
}

}  // namespace

void set_job(v1::Job& out, queue::Job job) {
  ProtoEncoder encoder(out);
  encode_job(encoder, job);
  if (job.message) {
    set_job_message(*out.mutable_message(), *job.message);
  }
  encode_job_options(encoder, job);
}

v1::Job to_proto(queue::Job job) {
  v1::Job out;
  set_job(out, std::move(job));
  return out;
}

std::string leases_as_protobuf(std::vector<queue::Job> jobs) {
  v1::LeaseJobsResponse out;
  for (queue::Job& job : jobs) {
    set_job(*out.add_jobs(), std::move(job));
  }
  return out.SerializeAsString();
}

std::string leases_as_json(std::span<const queue::Job> jobs) {
  constexpr std::size_t kTypicalBytesWithoutPayload = 400;

  std::size_t bytes = 0;
  for (const queue::Job& job : jobs) {
    bytes += kTypicalBytesWithoutPayload + job.payload.bytes.size() + job.progress.size();
  }

  std::string out;
  out.reserve(bytes);
  JsonEncoder encoder(out);
  encoder.list(LEVEE_FIELD(jobs), jobs, append_job_as_json);
  encoder.finish();
  return out;
}

}  // namespace levee::wire
