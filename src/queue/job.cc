#include "queue/job.h"

#include <absl/strings/escaping.h>
#include <xxhash.h>

#include "base/bytes.h"
#include "base/text.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

constexpr Duration kMaxLease = 24h;

constexpr std::size_t kFixedMessageBytes = 40;
constexpr std::size_t kBytesPerMessageId = 23;  // As JSON, with a sign, quotes and a comma.

Result<> check_debounce(const NewJob& job) {
  if (job.run_at || job.delay != 0ms || !job.after.empty()) {
    return invalid("debounce can't be given together with run_at, delay_ms or after");
  }

  LEVEE_TRY(check_name("debounce.key", job.debounce->key));
  LEVEE_TRY(check_ms("debounce.period_ms", job.debounce->period, 1ms, kMaxDelay));
  return check_ms("debounce.max_wait_ms", job.debounce->max_wait.value_or(1ms), 1ms, kMaxDelay);
}

Result<> check_all_but_account(const NewJob& job) {
  LEVEE_TRY(check_name("environment", job.path.environment));
  LEVEE_TRY(check_name("function", job.path.function));
  if (!job.key.empty()) {
    LEVEE_TRY(check_name("key", job.key));
  }
  if (!job.id.empty()) {
    LEVEE_TRY(check_name("id", job.id));
  }
  if (job.message) {
    LEVEE_TRY(check(*job.message));
  }
  if (job.debounce) {
    LEVEE_TRY(check_debounce(job));
  }

  LEVEE_TRY(check_range("the number of IDs in after", std::ssize(job.after), 0, kMaxAfter));
  for (const std::string& id : job.after) {
    LEVEE_TRY(check_name("after", id));
  }

  LEVEE_TRY(check_byte_count("payload", job.payload.bytes.size(), kMaxPayloadBytes));
  LEVEE_TRY(check_ms("delay_ms", job.delay, 0ms, kMaxDelay));
  LEVEE_TRY(check_ms("timeout_ms", job.timeout.value_or(1ms), 1ms, kMaxTimeout));
  LEVEE_TRY(check_range("priority", job.priority, 0, kMaxPriority));
  return check_range("max_attempts", job.max_attempts.value_or(1), 1, kMaxAttempts);
}

Result<> check_action(const Complete& action) {
  LEVEE_TRY(check_byte_count("result", action.result.size(), kMaxResultBytes));
  LEVEE_TRY(check_range("the number of jobs in enqueue", std::ssize(action.enqueue), 0,
                        kMaxCompletionJobs));

  std::size_t payload_bytes = 0;
  std::int64_t prerequisites = 0;
  for (std::size_t index = 0; index < action.enqueue.size(); ++index) {
    const NewJob& job = action.enqueue[index];
    const Result<> checked = job.path.account.empty() ? check_all_but_account(job) : check(job);
    if (!checked) {
      return invalid("enqueue[{}]: {}", index, checked.error().message);
    }
    payload_bytes += job.payload.bytes.size();
    prerequisites += std::ssize(job.after);
  }

  LEVEE_TRY(check_byte_count("the payloads in enqueue", payload_bytes, kMaxCompletionJobsBytes));
  return check_range("the number of IDs in after, over all of enqueue", prerequisites, 0,
                     kMaxAfter);
}

Result<> check_action(const Fail& action) {
  LEVEE_TRY(check_byte_count("progress", action.progress.size(), kMaxProgressBytes));
  return check_ms("retry_in_ms", action.retry_in.value_or(0ms), 0ms, kMaxDelay);
}

Result<> check_action(const Extend& action) {
  LEVEE_TRY(check_byte_count("progress", action.progress.size(), kMaxProgressBytes));
  return check_ms("lease_ms", action.duration, 1ms, kMaxLease);
}

Result<> check_action(const Release& action) {
  LEVEE_TRY(check_byte_count("progress", action.progress.size(), kMaxProgressBytes));
  return check_ms("delay_ms", action.delay, 0ms, kMaxDelay);
}

}  // namespace

std::uint64_t hash_of(const JobName& name) {
  const std::uint64_t account = XXH3_64bits(name.account.data(), name.account.size());
  return XXH3_64bits_withSeed(name.id.data(), name.id.size(), account);
}

std::string JobMessage::job_id_prefix() const {
  return fmt::format("m{}-{:016x}-", version, XXH3_64bits(channel.data(), channel.size()));
}

std::size_t JobMessage::size_bytes() const {
  return kFixedMessageBytes + channel.size() + kBytesPerMessageId * ids.size();
}

std::string LeaseToken::to_text() const {
  ByteWriter writer;
  writer.ascending(number).name(job.account).raw(job.id);
  if (queue) {
    writer.byte(0).ascending(*queue);
  }
  return absl::WebSafeBase64Escape(writer.take());
}

Result<LeaseToken> LeaseToken::parse(std::string_view text) {
  std::string bytes;
  const bool is_base64 = absl::WebSafeBase64Unescape({text.data(), text.size()}, &bytes);

  ByteReader reader(bytes);
  LeaseToken token;
  token.number = reader.ascending();
  token.job.account = reader.name();

  if (ByteReader(reader).rest().contains('\0')) {
    token.job.id = reader.name();
    token.queue = reader.ascending();
  } else {
    token.job.id = reader.rest();
  }

  if (!is_base64 || !reader.ok() || !reader.at_end() || !check(token.job)) {
    return invalid("lease must be the token that came with a leased job, got {}", quote(text));
  }
  return token;
}

Result<> check_ms(std::string_view field, Duration value, Duration least, Duration most) {
  return check_range(field, value / 1ms, least / 1ms, most / 1ms);
}

Result<> check(const FunctionPath& path) {
  LEVEE_TRY(check_name("account", path.account));
  LEVEE_TRY(check_name("environment", path.environment));
  return check_name("function", path.function);
}

Result<> check(const JobName& name) {
  LEVEE_TRY(check_name("account", name.account));
  return check_name("id", name.id);
}

Result<> check(const JobMessage& message) {
  LEVEE_TRY(check_name("message.channel_id", message.channel));
  return check_range("the number of message.ids", std::ssize(message.ids), 1,
                     message.is_deletion ? kMaxBatch : 1);
}

Result<> check(const NewJob& job) {
  LEVEE_TRY(check_name("account", job.path.account));
  return check_all_but_account(job);
}

Result<> check(const JobEdit& edit) {
  if (edit.run_at && edit.delay) {
    return invalid("give run_at or delay_ms, not both");
  }
  if (edit.payload) {
    LEVEE_TRY(check_byte_count("payload", edit.payload->bytes.size(), kMaxPayloadBytes));
  }

  LEVEE_TRY(check_ms("delay_ms", edit.delay.value_or(0ms), 0ms, kMaxDelay));
  return check_range("priority", edit.priority.value_or(0), 0, kMaxPriority);
}

Result<> check(const LeaseRequest& request) {
  if (request.functions.size() > kMaxBatch) {
    return invalid("functions must name at most {}, got {}", kMaxBatch, request.functions.size());
  }
  for (const std::string& function : request.functions) {
    LEVEE_TRY(check_name("functions", function));
  }

  LEVEE_TRY(check_name("pool", request.pool));
  LEVEE_TRY(check_range("max_jobs", request.max_jobs, 1, kMaxBatch));
  LEVEE_TRY(check_ms("lease_ms", request.duration, 1ms, kMaxLease));
  return check_ms("wait_ms", request.wait, 0ms, kMaxWait);
}

Result<> check(const Report& report) {
  return std::visit([](const auto& action) { return check_action(action); }, report.action);
}

}  // namespace levee::queue
