#include "wire/job_replies.h"

#include <absl/strings/escaping.h>

#include "wire/json_writer.h"

namespace levee::wire {
namespace {

// The protocol's states are the queue's, counted from one.
static_assert(v1::JOB_STATE_SCHEDULED == std::to_underlying(queue::JobState::kScheduled) + 1);
static_assert(v1::JOB_STATE_CANCELLED == std::to_underlying(queue::JobState::kCancelled) + 1);

// In these three, `before` ends with the member's name and colon.
void append_text(std::string& out, std::string_view before, std::string_view text) {
  append_json_string(out.append(before), text);
}

void append_count(std::string& out, std::string_view before, std::int64_t count) {
  const fmt::format_int digits(count);
  out.append(before).append(digits.data(), digits.size());
}

void append_instant(std::string& out, std::string_view before, Time time) {
  append_json_time(out.append(before), time);
}

void append_leased_job(std::string& out, const queue::Job& job) {
  append_text(out, R"({"id":)", job.id);
  append_text(out, R"(,"account":)", job.path.account);
  append_text(out, R"(,"environment":)", job.path.environment);
  append_text(out, R"(,"function":)", job.path.function);
  if (!job.key.empty()) {
    append_text(out, R"(,"key":)", job.key);
  }

  append_count(out, R"(,"state":"leased","priority":)", job.priority);
  append_count(out, R"(,"attempt":)", job.attempt);
  append_count(out, R"(,"max_attempts":)", job.max_attempts);
  append_instant(out, R"(,"enqueued_at":)", job.enqueued_at);
  append_instant(out, R"(,"run_at":)", job.run_at);
  if (!job.last_error.empty()) {
    append_text(out, R"(,"last_error":)", job.last_error);
  }

  append_text(out, R"(,"lease":)", job.lease);
  append_instant(out, R"(,"lease_expires_at":)", job.lease_expires_at.value());

  if (job.payload.is_binary) {
    append_text(out, R"(,"payload_base64":)", absl::Base64Escape(job.payload.bytes));
  } else if (!job.payload.bytes.empty()) {
    out.append(R"(,"payload":)").append(job.payload.bytes);
  }
  out += '}';
}

}  // namespace

void set_job(v1::Job& out, queue::Job job) {
  out.set_id(std::move(job.id));
  out.set_account(std::move(job.path.account));
  out.set_environment(std::move(job.path.environment));
  out.set_function(std::move(job.path.function));
  out.set_state(static_cast<v1::JobState>(std::to_underlying(job.state) + 1));
  out.set_priority(job.priority);
  out.set_attempt(job.attempt);
  out.set_max_attempts(job.max_attempts);
  set_time(*out.mutable_enqueued_at(), job.enqueued_at);
  set_time(*out.mutable_run_at(), job.run_at);

  if (!job.key.empty()) {
    out.set_key(std::move(job.key));
  }
  if (!job.last_error.empty()) {
    out.set_last_error(std::move(job.last_error));
  }
  if (!job.lease.empty()) {
    out.set_lease(std::move(job.lease));
  }
  if (job.lease_expires_at) {
    set_time(*out.mutable_lease_expires_at(), *job.lease_expires_at);
  }

  if (job.payload.is_binary) {
    out.set_payload_base64(std::move(job.payload.bytes));
  } else if (!job.payload.bytes.empty()) {
    out.set_payload(std::move(job.payload.bytes));
  }
}

std::string leases_as_protobuf(std::vector<queue::Job> jobs) {
  v1::LeaseJobsResponse out;
  for (queue::Job& job : jobs) {
    set_job(*out.add_jobs(), std::move(job));
  }
  return out.SerializeAsString();
}

std::string leases_as_json(std::span<const queue::Job> jobs) {
  constexpr std::size_t kUsualBytesBesidePayload = 400;

  std::size_t bytes = 0;
  for (const queue::Job& job : jobs) {
    bytes += kUsualBytesBesidePayload + job.payload.bytes.size();
  }

  std::string out = R"({"jobs":[)";
  out.reserve(bytes);
  for (std::string_view separator; const queue::Job& job : jobs) {
    out += std::exchange(separator, ",");
    append_leased_job(out, job);
  }
  out += "]}";
  return out;
}

}  // namespace levee::wire
