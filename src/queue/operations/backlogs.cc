#include "queue/operations/backlogs.h"

#include <algorithm>
#include <unordered_map>

namespace levee::queue {
namespace {

bool has_not_drained(const Counts& before, const Counts& now, Duration span) {
  if (now.ready < before.ready) {
    return false;
  }

  const bool has_no_worker = before.leased == 0 && now.leased == 0;
  if (now.ready >= Backlogs::kLargeBacklog) {
    return has_no_worker || span > Duration(0);
  }

  // A healthy account often has a few jobs ready.
  return has_no_worker && before.ready > 0 && span >= Backlogs::kTrendSpan;
}

}  // namespace

void Backlogs::add(Account account) {
  if (account.counts.ready <= 0) {
    return;
  }

  ready += account.counts.ready;
  ++accounts_with_backlog;
  largest.push_back({std::move(account)});
  if (largest.size() == 2 * kMaxRanked) {
    rank();
  }
}

void Backlogs::rank() {
  std::ranges::sort(largest, has_larger_backlog, &Backlog::account);
  largest.resize(std::min(largest.size(), kMaxRanked));
}

void Backlogs::compare_with(const Backlogs& earlier) {
  std::unordered_map<std::string_view, Counts> counts_before;
  for (const Backlog& backlog : earlier.largest) {
    counts_before[backlog.account.id] = backlog.account.counts;
  }

  trend_span = counted_at - earlier.counted_at;
  for (Backlog& backlog : largest) {
    const Counts& before = counts_before[backlog.account.id];
    backlog.change = backlog.account.counts.ready - before.ready;
    backlog.is_stuck = has_not_drained(before, backlog.account.counts, trend_span);
  }
}

bool has_larger_backlog(const Account& one, const Account& other) {
  return std::tie(other.counts.ready, one.id) < std::tie(one.counts.ready, other.id);
}

}  // namespace levee::queue
