#include "queue/shards/rebalancer.h"

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// These are measured in load intervals.
constexpr double kReportLifetime = 2.5;
constexpr double kMinTimeBetweenChecks = 0.9;
constexpr double kSettlingTime = 0.5;
constexpr int kAccountCooldown = 30;

struct RebalancingRecord {
  Time checked_at;
  Time moved_at;
  std::vector<ShardId> overloaded;  // The shards that were overloaded at that check.

  auto fields(this auto& self) { return std::tie(self.checked_at, self.moved_at, self.overloaded); }
  bool operator==(const RebalancingRecord&) const = default;
};

bool is_fresh(const LoadReport& report, Time now, Duration interval) {
  return std::chrono::abs(now - report.at) < kReportLifetime * interval;
}

// Adds up what the servers saw of a shard.
ShardLoad load_of(const Shard& shard, const std::vector<const LoadReport*>& reports,
                  std::int64_t capacity) {
  ShardLoad total{.shard = shard.record.id, .room = capacity - shard.accounts};
  std::map<std::string, double> by_account;

  for (const LoadReport* const report : reports) {
    total.load += report->load;
    for (const AccountRate& rate : report->busiest) {
      by_account[rate.account] += rate.load;
    }
  }
  for (const auto& [account, load] : by_account) {
    total.busiest.push_back({account, load});
  }
  return total;
}

std::vector<PlannedMove> plan_all(kv::Reader& directory, const std::vector<LoadReport>& reports,
                                  const Options& options, Time now) {
  std::map<ShardId, std::vector<const LoadReport*>> by_shard;
  for (const LoadReport& report : reports) {
    by_shard[report.shard].push_back(&report);
  }

  std::map<ShardGroup, std::vector<ShardLoad>> groups;
  for (const Shard& shard : read_shards(directory)) {
    if (!shard.record.is_draining) {
      groups[ShardGroup::of(shard.record)].push_back(
          load_of(shard, by_shard[shard.record.id], options.shard_capacity));
    }
  }

  const auto may_move = [&](const std::string& account, ShardId from) {
    const auto entry = kv::load<DirectoryEntry>(directory, keys::entry(account));
    return entry.shard == from && !entry.moving_to &&
           now - entry.rebalanced_at > kAccountCooldown * options.load_interval;
  };

  std::vector<PlannedMove> plan;
  for (auto& [group, shards] : groups) {
    std::ranges::move(plan_moves(std::move(shards), options.load_interval, may_move),
                      std::back_inserter(plan));
  }
  return plan;
}

// The directory may have changed since the plan was made.
bool begin_planned_move(RoundState& round, const PlannedMove& planned) {
  kv::Transaction& transaction = round.transaction();
  const std::string key = keys::entry(planned.account);
  const std::vector<Shard>& shards = round.directory().shards();

  if (kv::load<DirectoryEntry>(transaction, key).shard != planned.from ||
      ShardGroup::of(listed_shard(shards, planned.from).record) !=
          ShardGroup::of(listed_shard(shards, planned.to).record) ||
      !round.directory().begin_move(planned.account, planned.to)) {
    return false;
  }

  auto entry = kv::load<DirectoryEntry>(transaction, key);
  entry.rebalanced_at = round.now();
  kv::store(transaction, key, entry);
  return true;
}

void log_moves(std::string_view verb, const std::vector<PlannedMove>& plan) {
  for (const PlannedMove& planned : plan) {
    spdlog::info("rebalancing {} account {}, with a load of {:.1f}, from shard {} to shard {}",
                 verb, quote(planned.account), planned.load, planned.from, planned.to);
  }
}

}  // namespace

std::vector<Shard> read_loaded_shards(kv::Reader& directory, Time now, Duration interval) {
  std::vector<Shard> shards = read_shards(directory);
  for (const LoadReport& report : kv::load_all<LoadReport>(directory, keys::load_reports())) {
    if (is_fresh(report, now, interval)) {
      shards[listed_shard(shards, report.shard).record.id - 1].load += report.load;
    }
  }
  return shards;
}

struct Rebalancer::Assessment {
  RebalancingRecord record;
  bool is_settled = true;  // Every report shows the effect of the last moves.
  std::vector<PlannedMove> plan;
  std::vector<std::string> stale_reports;
};

Rebalancer::Rebalancer(Tiers& tiers, Mover& mover)
    : tiers_(tiers), mover_(mover), interval_(tiers.options().load_interval) {
  tiers.spawn(run());
}

Task<> Rebalancer::run() {
  const std::stop_token stop = tiers_.stop_token();

  while (true) {
    co_await tiers_.clock().sleep(interval_, stop);
    if (stop.stop_requested()) {
      co_return;
    }

    // The commit loop logs a failure, and the next interval makes up for it.
    if (co_await report_load()) {
      std::ignore = co_await rebalance_if_due();
    }
  }
}

Task<Result<>> Rebalancer::report_load() {
  const std::uint64_t server = tiers_.load().server();
  std::set<ShardId> idle = reported_shards_;

  std::vector<Task<Result<>>> writes;
  for (LoadReport& report : tiers_.load().report(tiers_.clock().now())) {
    idle.erase(report.shard);
    reported_shards_.insert(report.shard);
    writes.push_back(tiers_.default_tier().submit([report = std::move(report)](RoundState& round) {
      round.transaction().put(keys::load_report(report.server, report.shard), kv::encode(report));
    }));
  }
  for (const ShardId shard : idle) {
    reported_shards_.erase(shard);
    writes.push_back(tiers_.default_tier().submit(
        [=](RoundState& round) { round.transaction().erase(keys::load_report(server, shard)); }));
  }

  if (!writes.empty()) {
    for (const Result<>& written : co_await run_all(std::move(writes))) {
      LEVEE_CO_TRY(written);
    }
  }
  co_return Result<>();
}

Task<Result<Rebalancer::Assessment>> Rebalancer::assess() {
  return read_from<Assessment>(tiers_.default_tier(), [this](kv::Reader& directory) {
    const Time now = tiers_.clock().now();
    Assessment found{.record = kv::load<RebalancingRecord>(directory, keys::rebalancings())};

    std::vector<LoadReport> fresh;
    for (LoadReport& report : kv::load_all<LoadReport>(directory, keys::load_reports())) {
      if (!is_fresh(report, now, interval_)) {
        found.stale_reports.push_back(keys::load_report(report.server, report.shard));
        continue;
      }
      if (report.at - found.record.moved_at < kSettlingTime * interval_) {
        found.is_settled = false;
      }
      fresh.push_back(std::move(report));
    }

    if (found.is_settled) {
      found.plan = plan_all(directory, fresh, tiers_.options(), now);
    }
    return found;
  });
}

Task<Result<>> Rebalancer::rebalance_if_due() {
  Assessment found = LEVEE_CO_TRY(co_await assess());
  const Rebalancing mode = tiers_.options().rebalancing;

  if (mode == Rebalancing::kDryRun) {
    log_moves("would move", found.plan);
  }
  if (mode != Rebalancing::kOn) {
    found.plan.clear();
  }

  const Duration since_check = std::chrono::abs(tiers_.clock().now() - found.record.checked_at);
  const bool has_anything_to_do =
      !found.plan.empty() || !found.record.overloaded.empty() || !found.stale_reports.empty();
  if (!has_anything_to_do || since_check < kMinTimeBetweenChecks * interval_) {
    co_return Result<>();
  }

  std::vector<PlannedMove> confirmed = found.plan;
  std::erase_if(confirmed, [&](const PlannedMove& planned) {
    return !std::ranges::binary_search(found.record.overloaded, planned.from);
  });
  LEVEE_CO_TRY(co_await act_on(found, std::move(confirmed)));
  co_return Result<>();
}

Task<Result<std::vector<PlannedMove>>> Rebalancer::rebalance(bool is_dry_run) {
  const Assessment found = LEVEE_CO_TRY(co_await assess());
  if (!found.is_settled) {
    co_return fail(Code::kFailedPrecondition,
                   "the load hasn't been measured since the last rebalancing: try again in {} ms",
                   interval_ / std::chrono::milliseconds(1));
  }

  if (is_dry_run) {
    co_return found.plan;
  }
  co_return co_await act_on(found, found.plan);
}

Task<Result<std::vector<PlannedMove>>> Rebalancer::act_on(const Assessment& found,
                                                          std::vector<PlannedMove> chosen) {
  const auto step = [&](RoundState& round) -> Result<std::vector<PlannedMove>> {
    kv::Transaction& transaction = round.transaction();
    if (kv::load<RebalancingRecord>(transaction, keys::rebalancings()) != found.record) {
      return fail(Code::kFailedPrecondition, "another rebalancing came in between");
    }
    for (const std::string& key : found.stale_reports) {
      transaction.erase(key);
    }

    std::vector<PlannedMove> begun = chosen;
    std::erase_if(begun, [&](const PlannedMove& each) { return !begin_planned_move(round, each); });

    RebalancingRecord record{.checked_at = round.now(), .moved_at = round.now()};
    if (begun.empty()) {
      std::set<ShardId> overloaded;
      for (const PlannedMove& planned : found.plan) {
        overloaded.insert(planned.from);
      }
      record.moved_at = found.record.moved_at;
      record.overloaded.assign(overloaded.begin(), overloaded.end());
    }
    kv::store(transaction, keys::rebalancings(), record);
    return begun;
  };

  std::vector<PlannedMove> begun =
      LEVEE_CO_TRY(co_await write_to<std::vector<PlannedMove>>(tiers_.default_tier(), step));
  log_moves("moves", begun);
  mover_.wake();
  co_return begun;
}

}  // namespace levee::queue
