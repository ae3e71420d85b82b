#include "queue/shards/rebalancer.h"

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// In intervals.
constexpr double kReportLifetime = 2.5;
constexpr double kLeastTimeBetweenLooks = 0.9;
constexpr double kSettlingTime = 0.5;
constexpr int kAccountRest = 30;

struct RebalancingRecord {
  Time looked_at;
  Time moved_at;
  std::vector<ShardId> overloaded;  // At that look.

  auto fields(this auto& self) { return std::tie(self.looked_at, self.moved_at, self.overloaded); }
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

std::vector<Transfer> plan_all(kv::Reader& directory, const std::vector<LoadReport>& reports,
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
           now - entry.rebalanced_at > kAccountRest * options.load_interval;
  };

  std::vector<Transfer> transfers;
  for (auto& [group, shards] : groups) {
    std::ranges::move(plan_transfers(std::move(shards), options.load_interval, may_move),
                      std::back_inserter(transfers));
  }
  return transfers;
}

// The directory may have changed since the plan was made.
bool begin_transfer(Books& books, const Transfer& transfer) {
  kv::Transaction& transaction = books.transaction();
  const std::string key = keys::entry(transfer.account);
  const std::vector<Shard>& shards = books.directory().shards();

  if (kv::load<DirectoryEntry>(transaction, key).shard != transfer.from ||
      ShardGroup::of(listed_shard(shards, transfer.from).record) !=
          ShardGroup::of(listed_shard(shards, transfer.to).record) ||
      !books.directory().begin_move(transfer.account, transfer.to)) {
    return false;
  }

  auto entry = kv::load<DirectoryEntry>(transaction, key);
  entry.rebalanced_at = books.now();
  kv::store(transaction, key, entry);
  return true;
}

void log_transfers(std::string_view verb, const std::vector<Transfer>& transfers) {
  for (const Transfer& transfer : transfers) {
    spdlog::info("rebalancing {} account {}, with a load of {:.1f}, from shard {} to shard {}",
                 verb, quote(transfer.account), transfer.load, transfer.from, transfer.to);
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

struct Rebalancer::Survey {
  RebalancingRecord record;
  bool is_settled = true;  // Every report shows the effect of the last moves.
  std::vector<Transfer> transfers;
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

    // The tier logs a failure, and the next interval makes up for it.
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
    writes.push_back(tiers_.first().submit([report = std::move(report)](Books& books) {
      books.transaction().put(keys::load_report(report.server, report.shard), kv::encode(report));
    }));
  }
  for (const ShardId shard : idle) {
    reported_shards_.erase(shard);
    writes.push_back(tiers_.first().submit(
        [=](Books& books) { books.transaction().erase(keys::load_report(server, shard)); }));
  }

  if (!writes.empty()) {
    for (const Result<>& written : co_await run_all(std::move(writes))) {
      LEVEE_CO_TRY(written);
    }
  }
  co_return Result<>();
}

Task<Result<Rebalancer::Survey>> Rebalancer::survey() {
  return read_from<Survey>(tiers_.first(), [this](kv::Reader& directory) {
    const Time now = tiers_.clock().now();
    Survey found{.record = kv::load<RebalancingRecord>(directory, keys::rebalancings())};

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
      found.transfers = plan_all(directory, fresh, tiers_.options(), now);
    }
    return found;
  });
}

Task<Result<>> Rebalancer::rebalance_if_due() {
  Survey found = LEVEE_CO_TRY(co_await survey());
  const Rebalancing mode = tiers_.options().rebalancing;

  if (mode == Rebalancing::kDryRun) {
    log_transfers("would move", found.transfers);
  }
  if (mode != Rebalancing::kOn) {
    found.transfers.clear();
  }

  const Duration since_look = std::chrono::abs(tiers_.clock().now() - found.record.looked_at);
  const bool has_news =
      !found.transfers.empty() || !found.record.overloaded.empty() || !found.stale_reports.empty();
  if (!has_news || since_look < kLeastTimeBetweenLooks * interval_) {
    co_return Result<>();
  }

  std::vector<Transfer> confirmed = found.transfers;
  std::erase_if(confirmed, [&](const Transfer& transfer) {
    return !std::ranges::binary_search(found.record.overloaded, transfer.from);
  });
  LEVEE_CO_TRY(co_await act_on(found, std::move(confirmed)));
  co_return Result<>();
}

Task<Result<std::vector<Transfer>>> Rebalancer::rebalance(bool is_dry_run) {
  const Survey found = LEVEE_CO_TRY(co_await survey());
  if (!found.is_settled) {
    co_return fail(Code::kFailedPrecondition,
                   "the load hasn't been measured since the last rebalancing: try again in {} ms",
                   interval_ / std::chrono::milliseconds(1));
  }

  if (is_dry_run) {
    co_return found.transfers;
  }
  co_return co_await act_on(found, found.transfers);
}

Task<Result<std::vector<Transfer>>> Rebalancer::act_on(const Survey& found,
                                                       std::vector<Transfer> chosen) {
  const auto step = [&](Books& books) -> Result<std::vector<Transfer>> {
    kv::Transaction& transaction = books.transaction();
    if (kv::load<RebalancingRecord>(transaction, keys::rebalancings()) != found.record) {
      return fail(Code::kFailedPrecondition, "another rebalancing came in between");
    }
    for (const std::string& key : found.stale_reports) {
      transaction.erase(key);
    }

    std::vector<Transfer> begun = chosen;
    std::erase_if(begun, [&](const Transfer& each) { return !begin_transfer(books, each); });

    RebalancingRecord record{.looked_at = books.now(), .moved_at = books.now()};
    if (begun.empty()) {
      std::set<ShardId> overloaded;
      for (const Transfer& transfer : found.transfers) {
        overloaded.insert(transfer.from);
      }
      record.moved_at = found.record.moved_at;
      record.overloaded.assign(overloaded.begin(), overloaded.end());
    }
    kv::store(transaction, keys::rebalancings(), record);
    return begun;
  };

  std::vector<Transfer> begun =
      LEVEE_CO_TRY(co_await write_to<std::vector<Transfer>>(tiers_.first(), step));
  log_transfers("moves", begun);
  mover_.nudge();
  co_return begun;
}

}  // namespace levee::queue
