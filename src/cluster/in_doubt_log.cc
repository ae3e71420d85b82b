#include "cluster/in_doubt_log.h"

namespace levee::cluster {
namespace {

using messages::InDoubtPeriod;

// Long enough for the database to deliver its hints to a replica that was away briefly.
constexpr Duration kWatchedFor = std::chrono::minutes(5);

}  // namespace

void InDoubtLog::add(int node_id, Time from, Time to) {
  const std::scoped_lock lock(mutex_);

  // An outage can leave an in-doubt write in each of thousands of channels, so a node's periods are
  // merged into one.
  const auto same = std::ranges::find(unwritten_, node_id, &InDoubtPeriod::node_id);
  if (same == unwritten_.end()) {
    unwritten_.push_back({.node_id = node_id, .from = from, .to = to});
  } else {
    same->from = std::min(same->from, from);
    same->to = std::max(same->to, to);
  }
}

Task<Result<>> InDoubtLog::flush() {
  std::vector<InDoubtPeriod> taken;
  {
    const std::scoped_lock lock(mutex_);
    taken.swap(unwritten_);
  }

  Result<> result;
  for (InDoubtPeriod& period : taken) {
    period.watched_until = std::max(period.to, clock_.now()) + kWatchedFor;
    if (result) {
      result = co_await registry_.write(period);
    }
    if (!result) {
      add(period.node_id, period.from, period.to);
    }
  }
  co_return result;
}

Task<> InDoubtLog::merge(std::vector<InDoubtPeriod> stored) {
  const Time oldest_cursor = clock_.now() - messages::kChangeRetention;

  std::vector<InDoubtPeriod> expired;
  {
    const std::scoped_lock lock(mutex_);
    for (const InDoubtPeriod& period : stored) {
      written_.emplace(period.watched_until, period);
    }
    while (!written_.empty() && written_.begin()->first < oldest_cursor) {
      expired.push_back(written_.extract(written_.begin()).value().second);
    }
  }

  for (const InDoubtPeriod& period : expired) {
    std::ignore = co_await registry_.erase(period);  // The next node to start tries again.
  }
}

Time InDoubtLog::unwritten_since() const {
  const std::scoped_lock lock(mutex_);
  return unwritten_.empty() ? Time::max()
                            : std::ranges::min(unwritten_, {}, &InDoubtPeriod::from).from;
}

std::vector<InDoubtPeriod> InDoubtLog::at(Time cursor) const {
  const std::scoped_lock lock(mutex_);

  std::vector<InDoubtPeriod> found;
  for (auto entry = written_.lower_bound({cursor, {}}); entry != written_.end(); ++entry) {
    if (to_unix_ms(entry->second.from) <= to_unix_ms(cursor)) {
      found.push_back(entry->second);
    }
  }
  return found;
}

}  // namespace levee::cluster
