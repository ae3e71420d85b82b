#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "queue/job.h"
#include "queue/meter.h"
#include "queue/settings.h"

// What the queue stores. keys.h says where, and docs/queue.md says why.
namespace levee::queue {

// How many jobs share one record of an index. This is what keeps the writes for a job few.
inline constexpr std::size_t kBundleSize = 64;

using ShardId = std::int64_t;
inline constexpr ShardId kFirstShard = 1;

// The directory's entry for an account.
struct AccountRecord {
  ShardId shard = 0;  // Zero if the account has never been written to.
  AccountSettings settings;

  auto fields(this auto& self) { return std::tie(self.shard, self.settings); }
  bool operator==(const AccountRecord&) const = default;
};

// Apart from the directory's entry, which seldom changes.
struct AccountLoad {
  std::int64_t leased = 0;
  std::int64_t dead = 0;

  auto fields(this auto& self) { return std::tie(self.leased, self.dead); }
  bool operator==(const AccountLoad&) const = default;
};

// Where a bundle stands in its line. A lane holds one priority, highest first, and either the jobs
// that have been started before or those that have not.
struct Place {
  std::uint8_t lane = 0;
  Time due;
  std::int64_t sequence = 0;

  auto fields(this auto& self) { return std::tie(self.lane, self.due, self.sequence); }
  auto operator<=>(const Place&) const = default;
};

// A waiting job, in its bundle.
struct Ticket {
  std::string id;
  std::size_t bytes = 0;  // About what the job adds to a reply.

  auto fields(this auto& self) { return std::tie(self.id, self.bytes); }
  bool operator==(const Ticket&) const = default;
};

using Bundle = std::vector<Ticket>;

// Where a line stands in its function's rotation.
struct Turn {
  Time at;
  std::int64_t sequence = 0;

  auto fields(this auto& self) { return std::tie(self.at, self.sequence); }
  auto operator<=>(const Turn&) const = default;
};

struct Seat {
  Turn turn;
  std::string key;

  auto fields(this auto& self) { return std::tie(self.turn, self.key); }
  bool operator==(const Seat&) const = default;
};

// The jobs of one key, or a function's jobs without a key.
struct LineRecord {
  std::vector<Place> heads;  // The first bundle of each lane that has one, by lane.
  std::int64_t leased = 0;
  Meter meter;
  std::optional<Turn> turn;  // None while the line is empty or has all its slots in use.

  auto fields(this auto& self) { return std::tie(self.heads, self.leased, self.meter, self.turn); }
  bool operator==(const LineRecord&) const = default;
};

struct RotationRecord {
  std::int64_t keys = 0;  // How many have a seat.
  std::optional<Seat> first;
  std::int64_t next_sequence = 0;
  std::vector<std::string> newcomers;  // The last few keys to arrive, newest last.
  bool newcomer_is_next = false;

  auto fields(this auto& self) {
    return std::tie(self.keys, self.first, self.next_sequence, self.newcomers,
                    self.newcomer_is_next);
  }
  bool operator==(const RotationRecord&) const = default;
};

struct FunctionRecord {
  std::int64_t waiting = 0;
  std::int64_t leased = 0;
  std::int64_t dead = 0;
  Meter meter;

  std::int64_t bundles_opened = 0;
  Time last_arrival;
  std::optional<Time> pointer;  // The time under which the shard's index lists this function.

  LineRecord unkeyed;
  RotationRecord rotation;
  Limits seated_under;                     // The key limits that decided the keys' turns.
  std::optional<std::string> reseat_from;  // After those changed: the first key not yet reviewed.

  auto fields(this auto& self) {
    return std::tie(self.waiting, self.leased, self.dead, self.meter, self.bundles_opened,
                    self.last_arrival, self.pointer, self.unkeyed, self.rotation, self.seated_under,
                    self.reseat_from);
  }
  bool operator==(const FunctionRecord&) const = default;
};

struct TimerId {
  Time at;
  std::uint64_t number = 0;

  auto fields(this auto& self) { return std::tie(self.at, self.number); }
  bool operator==(const TimerId&) const = default;
};

struct LineName {
  FunctionPath path;
  std::string key;

  auto fields(this auto& self) { return std::tie(self.path, self.key); }
  bool operator==(const LineName&) const = default;
};

struct TimerRecord {
  std::vector<JobName> jobs;    // Whose lease expires, or whose ID is forgotten.
  std::vector<LineName> lines;  // Which are kept only for their meter.

  auto fields(this auto& self) { return std::tie(self.jobs, self.lines); }
  bool operator==(const TimerRecord&) const = default;
};

enum class Stage { kWaiting, kLeased, kDead, kCompleted, kCancelled };

struct JobRecord {
  JobName name;  // From the key: not stored again.
  std::string environment;
  std::string function;
  std::string key;
  bool id_is_chosen = false;
  std::uint8_t priority = 0;
  std::optional<std::int64_t> max_attempts;
  Time enqueued_at;

  Stage stage = Stage::kWaiting;
  std::int64_t attempt = 1;
  Time due;
  std::int64_t arrival = 0;  // Orders the jobs of a line that are due at the same time.
  bool has_started = false;
  bool is_in_calendar = false;
  std::uint64_t lease = 0;  // The number of its latest lease.
  TimerId timer;            // When the lease expires, the ID is forgotten, or the job died.
  std::string last_error;

  bool payload_is_binary = false;
  std::size_t payload_bytes = 0;
  std::string small_payload;  // A large one is in chunks of its own, which a lease doesn't rewrite.

  FunctionPath path() const { return {name.account, environment, function}; }
  bool has_ended() const { return stage == Stage::kCompleted || stage == Stage::kCancelled; }

  auto fields(this auto& self) {
    return std::tie(self.environment, self.function, self.key, self.id_is_chosen, self.priority,
                    self.max_attempts, self.enqueued_at, self.stage, self.attempt, self.due,
                    self.arrival, self.has_started, self.is_in_calendar, self.lease, self.timer,
                    self.last_error, self.payload_is_binary, self.payload_bytes,
                    self.small_payload);
  }
};

}  // namespace levee::queue
