#include "queue/servers/pool_view.h"

#include <algorithm>

namespace levee::queue {
namespace {

// A rise moves this fraction of the way towards each lease's: 1 in 8.
constexpr double kRiseInertia = 8;

}  // namespace

// Answers can overtake each other. To believe in work wrongly costs only a call.
void ServerLevel::note(const GroupLevel& heard, std::int64_t asked, Time now) {
  if (asked >= query_number || heard.has_work) {
    level = heard;
    heard_at = now;
    query_number = std::max(query_number, asked);
  }
}

void ServerLevel::note_rise(double heard) {
  rise += (heard - rise) / kRiseInertia;
}

std::optional<ServerId> PoolView::next(std::span<const ServerId> candidates) {
  const auto rank = [this](ServerId server) {
    const ServerLevel& server_level = server_levels_[server];
    return std::pair(server_level.expected_level(), server_level.jobs_asked);
  };

  std::optional<ServerId> best;
  for (const ServerId server : candidates) {
    if (server_levels_[server].level.has_work && (!best || rank(server) < rank(*best))) {
      best = server;
    }
  }
  return best;
}

std::optional<ServerId> PoolView::next_with_newcomer(std::span<const ServerId> candidates) {
  std::vector<ServerId> with_newcomer;
  for (const ServerId server : candidates) {
    if (server_levels_[server].level.has_newcomer && server_levels_[server].jobs_asked == 0) {
      with_newcomer.push_back(server);
    }
  }
  return next(with_newcomer);
}

PeerLevels PoolView::peer_levels_for(ServerId server, std::span<const ServerId> servers) {
  PeerLevels peer_levels;
  for (const ServerId other : servers) {
    if (other == server) {
      continue;
    }

    const GroupLevel& heard = server_levels_[other].level;
    peer_levels.highest_level =
        std::max(peer_levels.highest_level.value_or(heard.level), heard.level);
    if (heard.has_ranked_work) {
      peer_levels.least_ranked_level =
          std::min(peer_levels.least_ranked_level.value_or(heard.level), heard.level);
    }
  }
  return peer_levels;
}

void PoolView::keep_only(std::span<const ServerId> servers) {
  std::erase_if(server_levels_, [&](const auto& entry) {
    return !entry.second.is_in_use() && std::ranges::find(servers, entry.first) == servers.end();
  });
}

}  // namespace levee::queue
