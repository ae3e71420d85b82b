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
inline constexpr std::size_t kMaxResultBytes = 1 << 20;
inline constexpr std::size_t kMaxProgressBytes = 256 << 10;
inline constexpr std::size_t kMaxAfter = 1000;  // For a job, or for all the jobs of a completion.
inline constexpr std::size_t kMaxCompletionJobs = 100;
inline constexpr std::size_t kMaxCompletionJobsBytes = 4 << 20;
inline constexpr std::size_t kMaxErrorBytes = 4 << 10;
inline constexpr std::size_t kMaxReplyBytes = 3 << 20;  // A lease or a page is cut short here.
inline constexpr std::int64_t kMaxPriority = 9;
inline constexpr std::int64_t kMaxAttempts = 1'000'000;
inline constexpr Duration kDefaultLease = std::chrono::seconds(30);
inline constexpr Duration kMaxWait = std::chrono::minutes(5);
inline constexpr Duration kMaxDelay = std::chrono::days(3650);
inline constexpr Duration kMaxTimeout = std::chrono::days(30);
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

// For tables in memory. It is not stored.
std::uint64_t hash_of(const JobName& name);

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

// While a job of the same path and debounce key has yet to start, a new one takes its place.
struct Debounce {
  std::string key;
  Duration period{0};                // From the last enqueue.
  std::optional<Duration> max_wait;  // From the first.

  auto fields(this auto& self) { return std::tie(self.key, self.period, self.max_wait); }
  bool operator==(const Debounce&) const = default;
};

// The schedule that enqueued a job, and for which of its times.
struct JobSchedule {
  std::string id;
  Time time;

  auto fields(this auto& self) { return std::tie(self.id, self.time); }
  bool operator==(const JobSchedule&) const = default;
};

struct NewJob {
  // The size of the parts that can be large.
  std::size_t variable_bytes() const {
    // A prerequisite's record is written again, and gains an edge.
    constexpr std::size_t kBytesPerPrerequisite = 1 << 10;
    return payload.bytes.size() + (message ? message->size_bytes() : 0) +
           kBytesPerPrerequisite * after.size();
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

  std::optional<Duration> timeout;  // For each attempt.
  std::optional<Time> expires_at;   // It dies if it hasn't started by then.
  std::optional<Debounce> debounce;
  std::vector<std::string> after;  // The IDs of its prerequisites, in its own account.

  static constexpr std::size_t kCommonFields = 9;
  auto fields(this auto& self) {
    return std::tie(self.path, self.key, self.id, self.payload, self.run_at, self.delay,
                    self.priority, self.max_attempts, self.message, self.timeout, self.expires_at,
                    self.debounce, self.after);
  }
};

struct Enqueued {
  std::string id;
  bool duplicate = false;
  bool debounced = false;  // It took the place of a waiting job, and `id` is that job's.

  auto fields(this auto& self) { return std::tie(self.id, self.duplicate, self.debounced); }
};

enum class JobState { kScheduled, kReady, kLeased, kDead, kCompleted, kCancelled, kBlocked };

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

  std::optional<Duration> timeout;  // Its own, or else its function's.
  std::optional<Time> expires_at;
  std::vector<std::string> after;  // Only while it is blocked.
  std::int64_t blocked_by = 0;     // How many of those have yet to complete.
  std::string progress;            // JSON text, or empty.
  std::string result;              // The same.
  std::optional<JobSchedule> schedule;
  std::string debounced_into;  // The ID of the job that runs in its place.
  std::string debounce_key;    // While a new job can take its place.

  auto fields(this auto& self) {
    return std::tie(self.id, self.path, self.key, self.payload, self.state, self.priority,
                    self.attempt, self.max_attempts, self.enqueued_at, self.run_at, self.last_error,
                    self.lease, self.lease_expires_at, self.message, self.timeout, self.expires_at,
                    self.after, self.blocked_by, self.progress, self.result, self.schedule,
                    self.debounced_into, self.debounce_key);
  }
};

// A change to a job that waits or is blocked. What is absent stays as it is.
struct JobEdit {
  std::optional<Time> run_at;
  std::optional<Duration> delay;  // From now. Not together with `run_at`.
  std::optional<std::int64_t> priority;
  std::optional<Payload> payload;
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

// What a worker can say about a job that it holds. A `result` or a `progress` is JSON text, or
// empty for none. Without a `progress`, the job keeps the one that it has.
struct Complete {
  std::string result;

  // Added in the same commit, all or none. An empty account means that of the completed job, and
  // any other is refused.
  std::vector<NewJob> enqueue;

  auto fields(this auto& self) { return std::tie(self.result, self.enqueue); }
};

struct Fail {
  std::string error;
  std::optional<Duration> retry_in;  // Instead of the function's backoff.
  bool permanent = false;
  std::string progress;

  auto fields(this auto& self) {
    return std::tie(self.error, self.retry_in, self.permanent, self.progress);
  }
};

struct Extend {
  Duration duration;  // From now.
  std::string progress;

  auto fields(this auto& self) { return std::tie(self.duration, self.progress); }
};

struct Release {
  Duration delay{0};
  std::string progress;

  auto fields(this auto& self) { return std::tie(self.delay, self.progress); }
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
Result<> check(const JobEdit& edit);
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
