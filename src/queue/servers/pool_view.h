#pragma once

#include <map>
#include <optional>
#include <span>

#include "queue/servers/calls.h"

namespace levee::queue {

// What this server has heard of one worker group on one scheduling server.
struct ServerLevel {
  GroupLevel level;
  Time heard_at;
  std::int64_t query_number = 0;  // The number of the latest query that was answered.

  std::int64_t jobs_asked = 0;  // By the leases that are on their way.
  double rise = 0;              // By how much a job has lately raised the level.

  bool is_refreshing = false;
  bool is_watched = false;  // The server has been asked to say when it has work.

  void note(const GroupLevel& heard, std::int64_t asked, Time now);
  void note_rise(double heard);

  bool is_in_use() const { return jobs_asked > 0 || is_refreshing || is_watched; }

  // Counting the leases that are on their way spreads concurrent requests over the servers.
  double expected_level() const { return level.level + rise * jobs_asked; }
};

// One worker group on all of a tier's scheduling servers. Levels are comparable between servers,
// so to lease from the one with the least continues weighted fair queueing across them.
class PoolView {
 public:
  ServerLevel& operator[](ServerId server) { return server_levels_[server]; }

  // Of the candidates that have work, the one with the least level.
  std::optional<ServerId> next(std::span<const ServerId> candidates);

  // The same among those with a newcomer that no lease is on its way to.
  std::optional<ServerId> next_with_newcomer(std::span<const ServerId> candidates);

  PeerLevels peer_levels_for(ServerId server, std::span<const ServerId> servers);

  void keep_only(std::span<const ServerId> servers);

 private:
  std::map<ServerId, ServerLevel> server_levels_;
};

}  // namespace levee::queue
