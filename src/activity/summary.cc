#include "activity/summary.h"

namespace levee::activity {
namespace {

std::optional<Percentiles> percentiles_of(const Latencies& latencies) {
  const std::optional<Duration> median = latencies.percentile(0.5);
  return median ? std::optional(Percentiles{*median, *latencies.percentile(0.99)}) : std::nullopt;
}

}  // namespace

Sample Sample::of(const Period& period) {
  return {
      .length = period.length,
      .end = period.end,
      .messages = period.channels.total(),
      .jobs = period.accounts.total(),
      .errors = period.errors,
      .page_reads = percentiles_of(period.page_reads),
      .writes = percentiles_of(period.writes),
      .enqueues = percentiles_of(period.enqueues),
      .job_waits = percentiles_of(period.job_waits),
  };
}

std::vector<HotChannel> hottest_channels(const Period& period, std::size_t limit) {
  const auto share = [&](const ChannelTally& tally) {
    return share_of(tally.requests(), period.channels.total().requests());
  };

  std::vector<HotChannel> channels;
  for (auto& [name, tally] : period.channels.hottest(limit, share)) {
    channels.push_back({std::move(name), tally, share(tally)});
  }
  return channels;
}

std::vector<HotAccount> hottest_accounts(const Period& period, std::size_t limit) {
  const AccountTally& all = period.accounts.total();
  const auto event_share = [&](const AccountTally& tally) {
    return share_of(tally.events(), all.events());
  };
  const auto worker_share = [&](const AccountTally& tally) {
    return share_of(tally.worker_time.count(), all.worker_time.count());
  };
  const auto score = [&](const AccountTally& tally) {
    return std::max(event_share(tally), worker_share(tally));
  };

  std::vector<HotAccount> accounts;
  for (auto& [name, tally] : period.accounts.hottest(limit, score)) {
    accounts.push_back({std::move(name), tally, event_share(tally), worker_share(tally)});
  }
  return accounts;
}

double share_of(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

double per_second(double count, Duration length) {
  return share_of(count, std::chrono::duration<double>(length).count());
}

}  // namespace levee::activity
