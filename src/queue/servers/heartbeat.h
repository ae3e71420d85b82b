#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "queue/directory/assignment.h"

// The transaction in which a server shows that it is alive, and brings the assignment up to date.
namespace levee::queue {

inline constexpr Duration kHeartbeatInterval = std::chrono::milliseconds(500);

// A server is dead once another has written this many heartbeats and seen no new one of it. So
// no clocks are compared, and nobody dies while the database is down.
inline constexpr int kHeartbeatsUntilDead = 6;

// Another server's last heartbeat, and how many this server has written since it first saw that.
struct MissedHeartbeats {
  std::string heartbeat;
  int count = 0;
};

using MissedByServer = std::map<ServerId, MissedHeartbeats>;

// The input of one heartbeat transaction.
struct HeartbeatUpdate {
  std::string tier;
  ServerId server = 0;
  std::optional<std::string> address;  // None if it can't call other servers.
  bool is_leaving = false;

  Heartbeat heartbeat;
  MissedByServer missed;
  std::set<ServerId> reached;  // The servers that answer its calls.
  std::set<ServerId> lost;     // Those that have failed to for longer than it takes to die.

  bool may_even_out = false;  // Otherwise shards move only if the servers have changed.
  std::uint64_t next_version = 0;
};

struct HeartbeatOutcome {
  Assignment assignment;
  MissedByServer missed;
};

HeartbeatOutcome write_heartbeat(kv::Transaction& transaction, const HeartbeatUpdate& update);

}  // namespace levee::queue
