#include "queue/servers/pool_view.h"

#include <algorithm>

namespace levee::queue {
namespace {

// A rise moves this fraction of the way towards each lease's: 1 in 8.
constexpr double kRiseInertia = 8;

}  // namespace

// Answers can overtake each other. To believe in work wrongly costs only a call.
void Standing::note(const GroupLevel& heard, std::int64_t asked, Time now) {
  if (asked >= question || heard.has_work) {
    level = heard;
    heard_at = now;
    question = std::max(question, asked);
  }
}

void Standing::note_rise(double heard) {
  rise += (heard - rise) / kRiseInertia;
}

std::optional<ServerId> PoolView::next(std::span<const ServerId> candidates) {
  const auto rank = [this](ServerId server) {
    const Standing& standing = standings_[server];
    return std::pair(standing.expected_level(), standing.jobs_asked);
  };

  std::optional<ServerId> best;
  for (const ServerId server : candidates) {
    if (standings_[server].level.has_work && (!best || rank(server) < rank(*best))) {
      best = server;
    }
  }
  return best;
}

std::optional<ServerId> PoolView::next_with_newcomer(std::span<const ServerId> candidates) {
  std::vector<ServerId> with_newcomer;
  for (const ServerId server : candidates) {
    if (standings_[server].level.has_newcomer && standings_[server].jobs_asked == 0) {
      with_newcomer.push_back(server);
    }
  }
  return next(with_newcomer);
}

Rivals PoolView::rivals_of(ServerId server, std::span<const ServerId> servers) {
  Rivals rivals;
  for (const ServerId other : servers) {
    if (other == server) {
      continue;
    }

    const GroupLevel& heard = standings_[other].level;
    rivals.highest_level = std::max(rivals.highest_level.value_or(heard.level), heard.level);
    if (heard.has_ranked_work) {
      rivals.least_ranked_level =
          std::min(rivals.least_ranked_level.value_or(heard.level), heard.level);
    }
  }
  return rivals;
}

void PoolView::keep_only(std::span<const ServerId> servers) {
  std::erase_if(standings_, [&](const auto& entry) {
    return !entry.second.is_in_use() && std::ranges::find(servers, entry.first) == servers.end();
  });
}

}  // namespace levee::queue
