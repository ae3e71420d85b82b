#include "cluster/in_doubt_log.h"

namespace levee::cluster {
namespace {

using messages::Doubt;

// Long enough for the database to deliver its hints to a replica that was away briefly.
constexpr Duration kWatchedFor = std::chrono::minutes(5);

}  // namespace

void DoubtLog::add(int node_id, Time from, Time to) {
  const std::scoped_lock lock(mutex_);

  // An outage can leave a write in each of thousands of channels, and they make one doubt.
  const auto same = std::ranges::find(unwritten_, node_id, &Doubt::node_id);
  if (same == unwritten_.end()) {
    unwritten_.push_back({.node_id = node_id, .from = from, .to = to});
  } else {
    same->from = std::min(same->from, from);
    same->to = std::max(same->to, to);
  }
}

Task<Result<>> DoubtLog::flush() {
  std::vector<Doubt> taken;
  {
    const std::scoped_lock lock(mutex_);
    taken.swap(unwritten_);
  }

  Result<> result;
  for (Doubt& doubt : taken) {
    doubt.watched_until = std::max(doubt.to, clock_.now()) + kWatchedFor;
    if (result) {
      result = co_await registry_.write(doubt);
    }
    if (!result) {
      add(doubt.node_id, doubt.from, doubt.to);
    }
  }
  co_return result;
}

Task<> DoubtLog::merge(std::vector<Doubt> stored) {
  const Time oldest_cursor = clock_.now() - messages::kChangeRetention;

  std::vector<Doubt> expired;
  {
    const std::scoped_lock lock(mutex_);
    for (const Doubt& doubt : stored) {
      written_.emplace(doubt.watched_until, doubt);
    }
    while (!written_.empty() && written_.begin()->first < oldest_cursor) {
      expired.push_back(written_.extract(written_.begin()).value().second);
    }
  }

  for (const Doubt& doubt : expired) {
    std::ignore = co_await registry_.erase(doubt);  // The next node to start tries again.
  }
}

Time DoubtLog::unwritten_since() const {
  const std::scoped_lock lock(mutex_);
  return unwritten_.empty() ? Time::max() : std::ranges::min(unwritten_, {}, &Doubt::from).from;
}

std::vector<Doubt> DoubtLog::at(Time cursor) const {
  const std::scoped_lock lock(mutex_);

  std::vector<Doubt> found;
  for (auto entry = written_.lower_bound({cursor, {}}); entry != written_.end(); ++entry) {
    if (to_unix_ms(entry->second.from) <= to_unix_ms(cursor)) {
      found.push_back(entry->second);
    }
  }
  return found;
}

}  // namespace levee::cluster
