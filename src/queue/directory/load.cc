#include "queue/directory/load.h"

#include <map>

namespace levee::queue {
namespace {

// Few enough that a report fits a value, even with the longest names.
constexpr std::size_t kAccountsPerReport = 256;

bool is_busier(const AccountRate& left, const AccountRate& right) {
  return std::tie(right.load, left.account) < std::tie(left.load, right.account);
}

}  // namespace

void LoadMeter::add(const std::vector<Traffic>& traffic) {
  for (const Traffic& each : traffic) {
    Tally& tally = tallies_[each.account];
    tally.shard = each.shard;
    tally.jobs += each.jobs;
  }
}

std::vector<LoadReport> LoadMeter::report(Time now) {
  const std::chrono::duration<double> seconds = now - std::exchange(since_, now);
  const auto tallies = std::exchange(tallies_, {});
  if (seconds.count() <= 0) {
    return {};  // The clock has stepped back.
  }

  std::map<ShardId, std::vector<AccountRate>> by_shard;
  for (const auto& [account, tally] : tallies) {
    by_shard[tally.shard].push_back({account, tally.jobs / seconds.count()});
  }

  std::vector<LoadReport> reports;
  for (auto& [shard, rates] : by_shard) {
    std::ranges::sort(rates, is_busier);

    LoadReport& report = reports.emplace_back(server_, shard, now);
    for (const AccountRate& rate : rates) {
      report.load += rate.load;
    }
    rates.resize(std::min(rates.size(), kAccountsPerReport));
    report.busiest = std::move(rates);
  }
  return reports;
}

}  // namespace levee::queue
