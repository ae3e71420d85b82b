#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "queue/directory/assignment.h"

// The transaction in which a server shows that it is alive, and brings the assignment up to date.
namespace levee::queue {

inline constexpr Duration kBeatInterval = std::chrono::milliseconds(500);

// A server is dead once another has made this many beats without seeing its heartbeat change. So
// no clocks are compared, and nobody dies while the database is down.
inline constexpr int kBeatsUntilDead = 6;

// For how many beats another server's heartbeat has had that value.
struct Silence {
  std::string heartbeat;
  int beats = 0;
};

using Silences = std::map<ServerId, Silence>;

// What a server brings to a beat.
struct Beat {
  std::string tier;
  ServerId server = 0;
  std::optional<std::string> address;  // None if it can't call other servers.
  bool is_leaving = false;

  Heartbeat heartbeat;
  Silences silences;
  std::set<ServerId> reached;  // The servers that answer its calls.
  std::set<ServerId> lost;     // Those that have failed to for longer than it takes to die.

  bool may_even_out = false;  // Otherwise shards move only if the servers have changed.
  std::uint64_t next_version = 0;
};

struct BeatOutcome {
  Assignment assignment;
  Silences silences;
};

BeatOutcome write_beat(kv::Transaction& transaction, const Beat& beat);

}  // namespace levee::queue
