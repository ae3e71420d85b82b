#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "base/time.h"

namespace levee::queue {

inline constexpr std::size_t kMaxBatch = 1000;
inline constexpr std::size_t kMaxPayloadBytes = 1 << 20;
inline constexpr std::size_t kMaxErrorBytes = 4 << 10;
inline constexpr std::size_t kMaxReplyBytes = 3 << 20;  // A lease or a page is cut short here.
inline constexpr std::int64_t kMaxPriority = 9;
inline constexpr std::int64_t kMaxAttempts = 1'000'000;
inline constexpr Duration kDefaultLease = std::chrono::seconds(30);
inline constexpr Duration kMaxDelay = std::chrono::days(3650);
inline constexpr Duration kIdRetention = std::chrono::hours(24);
inline constexpr Time kNever = Time::max();

// The account, environment, pool and tier to use when a request names none.
inline constexpr std::string_view kDefaultName = "default";

// One function of one tenant.
struct FunctionPath {
  std::string account;
  std::string environment;
  std::string function;

  auto fields(this auto& self) { return std::tie(self.account, self.environment, self.function); }
  auto operator<=>(const FunctionPath&) const = default;
};

struct JobName {
  std::string account;
  std::string id;

  auto fields(this auto& self) { return std::tie(self.account, self.id); }
  bool operator==(const JobName&) const = default;
};

struct Payload {
  std::string bytes;       // Empty if the job has none.
  bool is_binary = false;  // Otherwise JSON text.

  auto fields(this auto& self) { return std::tie(self.bytes, self.is_binary); }
};

// The write to a channel that a job came with.
struct JobMessage {
  // How the IDs that Levee makes for this write's jobs begin. They are stored, so it never changes.
  std::string job_id_prefix() const;

  // At least its size in a record or a reply.
  std::size_t size_bytes() const;

  std::string channel;
  std::vector<std::int64_t> ids;  // Exactly one, unless `is_deletion`.
  bool is_deletion = false;
  std::int64_t version = 0;  // Tells two writes to one message apart. Clients don't see it.

  auto fields(this auto& self) {
    return std::tie(self.channel, self.ids, self.is_deletion, self.version);
  }
  bool operator==(const JobMessage&) const = default;
};

struct NewJob {
  // The size of the parts that can be large.
  std::size_t variable_bytes() const {
    return payload.bytes.size() + (message ? message->size_bytes() : 0);
  }

  FunctionPath path;
  std::string key;  // Empty for none.
  std::string id;   // If it is empty, the queue makes one.
  Payload payload;
  std::optional<Time> run_at;
  Duration delay{0};
  std::int64_t priority = 0;
  std::optional<std::int64_t> max_attempts;

  // Only the outbox sets this. It may send a job again, so a job with the same ID and message is a
  // duplicate even if it was cancelled. And no client is there to be told that the ID belongs to
  // another function or key, so the job then gets an ID of Levee's.
  std::optional<JobMessage> message;

  auto fields(this auto& self) {
    return std::tie(self.path, self.key, self.id, self.payload, self.run_at, self.delay,
                    self.priority, self.max_attempts, self.message);
  }
};

struct Enqueued {
  std::string id;
  bool duplicate = false;

  auto fields(this auto& self) { return std::tie(self.id, self.duplicate); }
};

enum class JobState { kScheduled, kReady, kLeased, kDead, kCompleted, kCancelled };

struct Job {
  std::string id;
  FunctionPath path;
  std::string key;
  Payload payload;
  JobState state = JobState::kReady;
  std::int64_t priority = 0;
  std::int64_t attempt = 1;  // The one that is running, comes next or, once ended, came last.
  std::int64_t max_attempts = 0;
  Time enqueued_at;
  Time run_at;
  std::string last_error;
  std::string lease;  // Only in the reply to the worker that holds it.
  std::optional<Time> lease_expires_at;
  std::optional<JobMessage> message;

  auto fields(this auto& self) {
    return std::tie(self.id, self.path, self.key, self.payload, self.state, self.priority,
                    self.attempt, self.max_attempts, self.enqueued_at, self.run_at, self.last_error,
                    self.lease, self.lease_expires_at, self.message);
  }
};

struct LeaseRequest {
  std::vector<std::string> functions;  // Empty for all.
  std::int64_t max_jobs = 1;
  Duration duration = kDefaultLease;
  Duration wait{0};
  std::string pool{kDefaultName};

  auto fields(this auto& self) {
    return std::tie(self.functions, self.max_jobs, self.duration, self.wait, self.pool);
  }
};

// What a worker can say about a job that it holds.
struct Complete {};

struct Fail {
  std::string error;
  std::optional<Duration> retry_in;  // Instead of the function's backoff.
  bool permanent = false;

  auto fields(this auto& self) { return std::tie(self.error, self.retry_in, self.permanent); }
};

struct Extend {
  Duration duration;  // From now.
};

struct Release {
  Duration delay{0};
};

using ReportAction = std::variant<Complete, Fail, Extend, Release>;

struct Report {
  std::string lease;
  ReportAction action;
};

// One lease of one job. It names no shard, so it outlives a move of its account.
struct LeaseToken {
  JobName job;
  std::uint64_t number = 0;
  std::optional<std::uint64_t> queue;  // The queue that granted it. Levee 0.1.0's tokens lack this.

  std::string to_text() const;
  static Result<LeaseToken> parse(std::string_view text);

  auto fields(this auto& self) { return std::tie(self.job, self.number, self.queue); }
};

// Each error names the field as clients spell it, and its bounds.
Result<> check(const FunctionPath& path);
Result<> check(const JobName& name);
Result<> check(const JobMessage& message);
Result<> check(const NewJob& job);
Result<> check(const LeaseRequest& request);
Result<> check(const Report& report);
Result<> check_ms(std::string_view field, Duration value, Duration least, Duration most);

template <class Item>
Result<> check_batch(const std::vector<Item>& items) {
  LEVEE_TRY(check_range("the number of jobs", std::ssize(items), 0, kMaxBatch));

  for (std::size_t index = 0; index < items.size(); ++index) {
    if (const Result<> checked = check(items[index]); !checked) {
      return invalid("jobs[{}]: {}", index, checked.error().message);
    }
  }
  return {};
}

}  // namespace levee::queue
